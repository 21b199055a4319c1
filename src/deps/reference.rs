//! A package's pages: its prose and examples as they are, and its public API as Markdown, with
//! signatures and doc comments but no bodies.

use std::collections::HashSet;

use super::installed::Installed;
use crate::code::language::{Format, Grammar, Language, file_name};
use crate::code::outline::{Definition, Kind, Outline};
use crate::code::role::Role;
use crate::code::{self, decode, secrets};
use crate::graph::summary::plain_comment;
use crate::text::shorten;

/// Raise this when the pages would differ, so that packages are read again.
pub const VERSION: u32 = 1;
/// A source file's page is named after it, with this added.
pub const API_SUFFIX: &str = ".md";
const MAX_READ_BYTES: usize = 24 << 20;
const MAX_EXAMPLE_BYTES: usize = 12 << 10;
const MAX_TYPE_BYTES: usize = 2_500;

pub struct Pages {
    pub pages: Vec<(String, String)>,
    pub problem: Option<String>,
}

pub fn pages(installed: &Installed) -> Pages {
    let (paths, mut read) = installed.open();
    let all: HashSet<&str> = paths.iter().map(String::as_str).collect();
    let role = |path: &str| Role::of(path, Language::of_path(path));
    let mut wanted: Vec<&str> =
        paths.iter().map(String::as_str).filter(|path| is_worth_reading(path, role(path), &all)).collect();
    wanted.sort_by_key(|path| (role(path) != Role::Docs, path.matches('/').count()));
    let (mut pages, mut seen, mut bytes) = (Vec::new(), HashSet::new(), 0);
    for (position, path) in wanted.iter().enumerate() {
        if bytes > MAX_READ_BYTES {
            let problem =
                format!("The package is very large; only {position} of its {} files were read.", wanted.len());
            return Pages { pages, problem: Some(problem) };
        }
        let Some(text) = read(path).filter(|text| !secrets::holds_private_key(text)) else { continue };
        bytes += text.len();
        let language = Language::of_path(path);
        let page = match (language.format(), role(path)) {
            (Format::Code(_), _) if decode::is_minified(&text) => continue,
            (Format::Code(Some(grammar)), Role::Source) => {
                (format!("{path}{API_SUFFIX}"), api_page(path, &text, language, grammar))
            }
            (Format::Code(_), _) if text.len() > MAX_EXAMPLE_BYTES => continue,
            _ => ((*path).to_owned(), text),
        };
        // Packages ship the same module in several formats. The first line names the file.
        if page.1.trim().split_once('\n').is_some_and(|(_, rest)| seen.insert(code::hash(rest.as_bytes())))
            || (language.is_prose() && !page.1.trim().contains('\n'))
        {
            pages.push(page);
        }
    }
    Pages { pages, problem: None }
}

fn is_worth_reading(path: &str, role: Role, all: &HashSet<&str>) -> bool {
    let name = file_name(path).to_lowercase();
    let is_about_the_project =
        ["licen", "copying", "notice", "contributing", "code_of_conduct", "authors", "security", "patents"]
            .iter()
            .any(|start| name.starts_with(start));
    // One declaration file says all that the other builds of a module do.
    let stem = [".d.cts", ".d.mts", ".js", ".mjs", ".cjs"].iter().find_map(|ending| path.strip_suffix(ending));
    let source_stem = path.strip_prefix("src/").and_then(|path| path.strip_suffix(".ts"));
    let is_declared = stem.or(source_stem).is_some_and(|stem| {
        [format!("{stem}.d.ts"), format!("dist/{stem}.d.ts")]
            .iter()
            .any(|other| other != path && all.contains(other.as_str()))
    });
    match (Language::of_path(path).format(), role) {
        (Format::Markdown | Format::Rst, Role::Docs) => !is_about_the_project,
        (Format::Code(Some(grammar)), Role::Source) => {
            !is_declared && name != "build.rs" && !matches!(grammar, Grammar::C | Grammar::Cpp | Grammar::Bash)
        }
        (Format::Code(_), Role::Example) => !path.contains("bench"),
        _ => false,
    }
}

fn api_page(path: &str, text: &str, language: Language, grammar: Grammar) -> String {
    let outline = code::analyse(text, language, 1000).outline;
    let inner_docs =
        text.lines().map(str::trim_start).filter(|line| line.starts_with("//!")).collect::<Vec<_>>().join("\n");
    let about = if grammar == Grammar::Rust {
        &inner_docs
    } else {
        text.get(outline.doc.start as usize..outline.doc.end as usize).unwrap_or_default()
    };
    let about = Some(doc_markdown(about, "")).filter(|about| !about.contains("Copyright")).unwrap_or_default();
    let mut page = format!("# {path}\n\n{about}\n");
    let mut previous = String::new();
    for definition in outline.definitions.iter().filter(|definition| is_public(definition, &outline, text, grammar)) {
        let (name, doc) = (outline.qualified_name(definition), doc_markdown(definition.doc_text(text), "**"));
        // Overloads are one entry.
        if name != previous || !doc.is_empty() {
            page += &format!("\n## {name} (line {})\n", definition.name_line);
        }
        page += &format!(
            "\n```{}\n{}\n```\n\n{doc}\n",
            language.name(),
            declaration(definition, &outline, text).trim_end()
        );
        previous = name;
    }
    page
}

/// The fields and variants of a type are its API, so a type with no methods is shown whole.
fn declaration(definition: &Definition, outline: &Outline, text: &str) -> String {
    let has_children = outline.named_in(definition.name_line..=definition.last_line).nth(1).is_some();
    if matches!(definition.kind, Kind::Struct | Kind::Enum | Kind::Interface | Kind::Type) && !has_children {
        let from = text.get(definition.signature.start as usize..).unwrap_or_default();
        let lines = from.lines().take((definition.last_line - definition.name_line + 1) as usize);
        return shorten(&lines.collect::<Vec<_>>().join("\n").replace("```", ""), MAX_TYPE_BYTES).into_owned();
    }
    let signature = definition.signature_text(text);
    let signature =
        if definition.kind == Kind::Macro { signature.split('{').next().unwrap_or_default() } else { signature };
    shorten(&signature.split_whitespace().collect::<Vec<_>>().join(" "), 500).into_owned()
}

fn is_public(definition: &Definition, outline: &Outline, text: &str, grammar: Grammar) -> bool {
    let (name, signature, parent) =
        (definition.name.as_str(), definition.signature_text(text), outline.parent(definition));
    let is_reachable = parent.is_none_or(|parent| match parent.kind {
        Kind::Impl => !parent.signature_text(text).contains(" for "),
        Kind::Module => parent.name != "tests",
        kind => !kind.is_callable() && is_public(parent, outline, text, grammar),
    });
    let is_marked_public = match grammar {
        Grammar::Rust => {
            signature.starts_with("pub ")
                || parent.is_some_and(|parent| parent.kind == Kind::Interface)
                || (definition.kind == Kind::Macro && !definition.doc.is_empty())
        }
        Grammar::Go => name.starts_with(char::is_uppercase),
        Grammar::Python => {
            matches!(name, "__init__" | "__call__")
                || (!name.starts_with('_')
                    && (definition.kind != Kind::Constant || !definition.doc.is_empty() || name.len() > 2))
        }
        _ => {
            let is_declared = signature.starts_with("export ")
                || signature.starts_with("declare ")
                || matches!(definition.kind, Kind::Interface | Kind::Class);
            let is_private = name.starts_with(['_', '#'])
                || signature.starts_with("private ")
                || definition.doc_text(text).contains("@private");
            !is_private
                && (is_declared || parent.is_some() || definition.receiver.is_some() || !definition.doc.is_empty())
        }
    };
    definition.kind.is_symbol() && is_reachable && is_marked_public
}

/// With `emphasis`, a comment's own headings become that, so that they stay within its entry.
fn doc_markdown(comment: &str, emphasis: &str) -> String {
    let (mut lines, mut in_fence) = (Vec::new(), false);
    let plain = if comment.trim_start().starts_with("//") || comment.trim_start().starts_with("/*") {
        keep_indentation(comment)
    } else {
        plain_comment(comment)
    };
    for line in plain.lines() {
        in_fence ^= line.trim_start().starts_with("```");
        match line
            .trim_start()
            .strip_prefix('#')
            .filter(|rest| rest.is_empty() || rest.trim_start_matches('#').starts_with(' '))
        {
            // Rust hides an example's set-up behind `#`.
            Some(_) if in_fence && comment.trim_start().starts_with("//") => {}
            Some(heading) if !in_fence && !emphasis.is_empty() => {
                lines.push(format!("{emphasis}{}{emphasis}", heading.trim_start_matches(['#', ' '])))
            }
            _ if !in_fence
                && !emphasis.is_empty()
                && line.len() > 2
                && line.bytes().all(|byte| byte == b'-' || byte == b'=') => {}
            _ => lines.push(line.to_owned()),
        }
    }
    lines.extend(in_fence.then(|| "```".to_owned()));
    lines.join("\n").trim().to_owned()
}

fn keep_indentation(comment: &str) -> String {
    let unmarked = comment
        .trim_end()
        .trim_end_matches("*/")
        .lines()
        .map(str::trim_start)
        .filter(|line| !line.starts_with("#["))
        .map(|line| {
            let rest = ["///", "//!", "//", "/**", "/*!", "/*", "*"]
                .iter()
                .find_map(|marker| line.strip_prefix(marker))
                .unwrap_or(line);
            rest.strip_prefix(' ').unwrap_or(rest)
        });
    unmarked.collect::<Vec<_>>().join("\n")
}
