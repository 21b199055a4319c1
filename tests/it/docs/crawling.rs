//! What is fetched from a site, and what happens when that goes wrong.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, RwLock};

use serde_json::{Value, json};

use super::fixtures::*;
use crate::lifecycle::fixtures::Provider;
use crate::support::{Fake, KEYWORDS_ONLY, Reply, World, assert_mentions, wait_until};

fn crawled(site: &Fake, start: &str, settings: &str) -> (World, Value) {
    let world = allowing(site, settings);
    register(&world, &format!("{}{start}", site.url));
    let record = ingest(&world);
    (world, record)
}

/// The paths of the pages that say "boil".
fn pages(world: &World, site: &Fake) -> Vec<String> {
    found(world, "boil", "source").iter().map(|url| url.replace(&site.url, "")).collect()
}

/// `/docs/` and the `count` pages that it links to. `special` may answer for any of them.
fn numbered(count: usize, special: impl Fn(usize) -> Option<Reply> + Send + Sync + 'static) -> Fake {
    let links: Vec<String> = (0..count).map(|number| number.to_string()).collect();
    Fake::start(move |request| match request.path.strip_prefix("/docs/").map(|name| (name, name.parse::<usize>())) {
        Some(("", _)) => page("Welcome", &links.iter().map(String::as_str).collect::<Vec<_>>()),
        Some((_, Ok(number))) => {
            special(number).unwrap_or_else(|| page(&format!("Boil {number} {}", "cups ".repeat(100)), &["./"]))
        }
        _ => status(404),
    })
}

#[test]
fn a_crawl_stays_in_its_folder_keeps_code_and_drops_navigation() {
    let elsewhere = Fake::start(|_| page("Boil", &[]));
    let outside = format!("{}/docs/", elsewhere.url);
    let site = Fake::start(move |request| match request.path.as_str() {
        "/old" => redirect("/docs/"),
        "/docs/" => page("Boil", &["use.html#top", "gone", "away", "loop", "logo.png", "?q=1", "/blog/", &outside]),
        "/docs/use.html" => page("<h1>Use</h1><pre><b>if</b> (a &lt; b)\n  whistle();</pre>", &["deep/", "index.html"]),
        "/docs/deep/" | "/blog/" => page("Boil more", &[]),
        "/docs/away" => redirect(&outside),
        "/docs/loop" => redirect("/docs/loop"),
        _ => status(404),
    });
    let (world, record) = crawled(&site, "/old", "");
    assert_eq!(record["docs_status"], "completed", "{record}");
    assert_eq!(pages(&world, &site), ["/docs/", "/docs/deep/"]);
    assert_eq!(found(&world, "whistle", "text"), ["# Use\n\n```\nif (a < b)\n  whistle();\n```"]);
    assert!(found(&world, "wayfinding", "text").is_empty());
    let unwanted = ["/blog/", "/docs/logo.png", "/docs/?q=1", "/docs/index.html"];
    assert!(requested(&site).iter().all(|path| !unwanted.contains(&path.as_str())), "{:?}", requested(&site));
    assert!(elsewhere.received().is_empty());
}

#[test]
fn llms_txt_is_preferred_and_so_are_markdown_twins() {
    let site = Fake::start(|request| match request.path.as_str() {
        "/docs/llms.txt" => {
            plain("# K\n\n## Docs\n- [A](a.md): a\n- [B](/docs/b)\n- [C](c)\n\n## Optional\n- [D](d.md)\n")
        }
        "/docs/a.md" | "/docs/d.md" => plain("---\ntitle: Filling\n---\nBoil it."),
        "/docs/b.md" => plain("# Twin\n\nBoil twice."),
        "/docs/" | "/docs/b" | "/docs/c" | "/docs/unlisted" => page("Boil", &["unlisted"]),
        _ => status(404),
    });
    let (world, record) = crawled(&site, "/docs/", "");
    assert_eq!(record["docs_status"], "completed");
    assert_eq!(pages(&world, &site), ["/docs/a.md", "/docs/b", "/docs/c"]);
    assert_eq!(found(&world, "boil", "title"), ["Filling", "Kettle", "Twin"]);
}

#[test]
fn a_list_at_the_root_counts_only_for_its_links_into_the_folder() {
    for (list, expected) in [("- [A](/docs/a.md)\n- [B](/shop/b.md)", "/docs/a.md"), ("- [B](/shop/b.md)", "/docs/")] {
        let site = Fake::start(move |request| match request.path.as_str() {
            "/llms.txt" => plain(&format!("# Host\n\n{list}")),
            path if path.ends_with(".md") => plain("Boil it."),
            // As a single-page application does, also for llms.txt and robots.txt.
            _ => page("Boil", &[]),
        });
        assert_eq!(pages(&crawled(&site, "/docs/", "").0, &site), [expected]);
    }
}

#[test]
fn robots_txt_is_obeyed_after_redirects_too() {
    let site = Fake::start(|request| match request.path.as_str() {
        "/robots.txt" => redirect("/rules.txt"),
        "/rules.txt" => plain("User-agent: *\nDisallow: /docs/staff\nAllow: /docs/staff/open\n"),
        "/docs/" => page("Welcome", &["staff/shut", "staff/open", "door"]),
        "/docs/door" => redirect("/docs/staff/shut"),
        "/docs/staff/shut" | "/docs/staff/open" => page("Boil", &[]),
        _ => status(404),
    });
    let (world, record) = crawled(&site, "/docs/", "");
    assert_eq!(record["docs_status"], "completed");
    assert_eq!(pages(&world, &site), ["/docs/staff/open"]);
    assert!(!requested(&site).contains(&"/docs/staff/shut".to_owned()));
}

#[test]
fn nothing_is_fetched_while_robots_txt_fails_or_forbids_everything() {
    for code in [503, 200] {
        let site = Fake::start(move |_| Reply::text(code, "text/plain", "User-agent: wellread\nDisallow: /\n"));
        let (_world, record) = crawled(&site, "/docs/", "");
        assert_eq!(record["docs_status"], "failed");
        assert_mentions(&record["docs_error"], "robots.txt");
        assert_eq!(requested(&site), ["/robots.txt"]);
    }
}

#[test]
fn a_partial_refresh_keeps_old_pages_and_a_retry_fetches_only_the_rest() {
    let is_refusing = Arc::new(AtomicBool::new(false));
    let refusing = Arc::clone(&is_refusing);
    let site = numbered(20, move |number| (number % 5 == 0 && refusing.load(Ordering::SeqCst)).then(|| status(403)));
    let (world, _) = crawled(&site, "/docs/", "");

    is_refusing.store(true, Ordering::SeqCst);
    let record = ingest(&world);
    assert_eq!(record["docs_status"], "partial");
    assert_mentions(&record["docs_error"], "4 pages");
    assert_eq!(pages(&world, &site).len(), 20);
    assert_mentions(&docs(&world, &["kettle boil"])["note"], "403");

    world.shutdown();
    is_refusing.store(false, Ordering::SeqCst);
    let before = site.received().len();
    assert_eq!(ingest(&world)["docs_status"], "completed");
    assert_eq!(requested(&site)[before..], ["/robots.txt", "/docs/0", "/docs/5", "/docs/10", "/docs/15"]);
}

#[test]
fn a_refresh_forgets_a_page_that_the_site_has_dropped() {
    let has_dropped = Arc::new(AtomicBool::new(false));
    let dropped = Arc::clone(&has_dropped);
    let site = numbered(2, move |number| (number == 0 && dropped.load(Ordering::SeqCst)).then(|| status(404)));
    let (world, _) = crawled(&site, "/docs/", "");
    assert_eq!(pages(&world, &site).len(), 2);
    has_dropped.store(true, Ordering::SeqCst);
    assert_eq!(ingest(&world)["docs_status"], "completed");
    assert_eq!(pages(&world, &site), ["/docs/1"]);
}

#[test]
fn a_crawl_that_a_limit_ends_says_so_and_can_be_completed() {
    for (setting, value) in [("max_pages", 4), ("max_bytes", 2500)] {
        let site = numbered(6, |_| None);
        let (world, record) = crawled(&site, "/docs/", &format!("{setting} = {value}"));
        assert_eq!(record["docs_status"], "partial");
        assert_mentions(&record["docs_error"], setting);
        assert_eq!(pages(&world, &site).len(), 3, "{setting}");
        assert_eq!(ingest(&world)["docs_status"], "completed");
        assert_eq!(pages(&world, &site).len(), 6);
    }
}

#[test]
fn a_page_that_hangs_meets_the_time_limit() {
    let gate = Arc::new(RwLock::new(()));
    let shut = gate.write().unwrap();
    let waiting = Arc::clone(&gate);
    let site = numbered(2, move |number| (number == 1).then(|| drop(waiting.read())).and(None));
    let (world, record) = crawled(&site, "/docs/", "max_seconds = 3");
    assert_eq!(record["docs_status"], "partial");
    assert_mentions(&record["docs_error"], "max_seconds");
    drop(shut);
    assert_eq!(ingest(&world)["docs_status"], "completed");
    assert_eq!(pages(&world, &site), ["/docs/0", "/docs/1"]);
}

#[test]
fn bytes_are_counted_after_decompression() {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    packer.write_all("boil ".repeat(40_000).as_bytes()).unwrap();
    let packed = packer.finish().unwrap();
    assert!(packed.len() < 10_000);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        // One request for robots.txt, and one for the page.
        for mut stream in listener.incoming().flatten().take(2) {
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            let head = b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\nContent-Encoding: gzip\r\n\r\n";
            stream.write_all(&[&head[..], &packed].concat()).unwrap();
        }
    });
    let world = World::with_config(&format!("{KEYWORDS_ONLY}[docs]\nallow_hosts = ['{host}']\nmax_bytes = 10000"), "");
    register(&world, &format!("http://{host}/"));
    assert_mentions(&ingest(&world)["docs_error"], "max_bytes");
}

#[test]
fn a_site_for_another_version_says_so_and_yields_to_the_installed_files() {
    const TEXT: &str = "# Heating\n\nBoil the water first.\n";
    let site = Fake::start(|request| match request.path.as_str() {
        "/" => redirect("/en/4.0/"),
        "/en/4.0/" => plain(TEXT),
        _ => status(404),
    });
    let world = allowing(&site, "");
    lock(&world, &[("kettle", "3.2.1")]);
    install(&world, "kettle", "3.2.1", Some(&site.url), TEXT);
    docs(&world, &["boil"]);
    assert_eq!(ingest(&world)["docs_status"], "completed");
    let hits = &docs(&world, &["boil water"])["results"];
    assert_eq!(
        [&hits[0]["source"], &hits[0]["version"], &hits[0]["note"]],
        [&json!("README.md:1"), &json!("3.2.1"), &Value::Null]
    );
    assert_eq!([&hits[1]["version"], &hits[1]["locked_version"]], ["4.0", "3.2.1"]);
    assert_mentions(&hits[1]["note"], "describes 4.0, but the project uses 3.2.1");
}

#[test]
fn the_pages_of_a_second_crawl_are_embedded_at_a_cost_too() {
    let (provider, is_revised) = (Provider::start(), Arc::new(AtomicBool::new(false)));
    let revised = Arc::clone(&is_revised);
    let site = numbered(1, move |_| revised.load(Ordering::SeqCst).then(|| page("Descale monthly", &[])));
    let host = site.url.trim_start_matches("http://");
    let world = World::with_config(&format!("{}[docs]\nallow_hosts = [\"{host}\"]\n", provider.config("small")), "");
    register(&world, &format!("{}/docs/", site.url));
    for word in ["Boil", "Descale"] {
        ingest(&world);
        wait_until(word, || provider.chunks().iter().any(|chunk| chunk.contains(word)));
        is_revised.store(true, Ordering::SeqCst);
    }
}
