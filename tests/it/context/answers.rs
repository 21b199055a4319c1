use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::fixtures::*;
use crate::support::{assert_mentions, column};

const POLICY: &str = "Refunds are paid to the original card once the parcel has reached our depot and been checked.";

fn lines(range: RangeInclusive<u32>, word: &str) -> Value {
    let text: Vec<String> = range.clone().map(|number| format!("{word}_step({number})")).collect();
    json!({"path": "pay.py", "start_line": range.start(), "title": word, "text": text.join("\n")})
}

fn hits(hits: &[Value]) -> Value {
    searching(&json!(hits).to_string())
}

#[test]
fn duplicates_become_one_result_that_credits_every_source() {
    let mut buried: Vec<Value> = (0..9).map(|n| json!(format!("Parking rule {n}"))).collect();
    buried.push(json!({"title": "Other", "text": POLICY}));
    let world = serving(&[
        ("exact", searching(POLICY), ""),
        ("near", searching(&format!("> {}", POLICY.replace("the original", "**original**").to_uppercase())), ""),
        ("buried", hits(&buried), ""),
    ]);
    let reply = ask(&world, "refunds");
    assert_eq!(reply["results"].as_array().unwrap().len(), 1, "{reply}");
    assert_eq!(credited(&reply["results"][0]), ["buried", "exact", "near"]);
    assert_eq!(
        (&reply["metrics"]["duplicates_removed"], &reply["metrics"]["source_diversity"]),
        (&json!(2), &json!(3))
    );
}

#[test]
fn overlapping_ranges_are_joined_even_through_a_third() {
    let world = serving(&[
        ("head", hits(&[lines(1..=10, "refund")]), ""),
        ("tail", hits(&[lines(20..=30, "refund")]), ""),
        ("middle", hits(&[lines(9..=21, "refund")]), "weight = 0.5"),
    ]);
    let reply = ask(&world, "refund");
    assert_eq!(column(&reply["results"], "location"), ["pay.py:1-30"]);
    assert_eq!(reply["results"][0]["text"], lines(1..=30, "refund")["text"]);
    assert_eq!(credited(&reply["results"][0]), ["head", "middle", "tail"]);
}

#[test]
fn a_short_hit_is_not_lost_at_the_end_of_a_long_one() {
    let world = serving(&[
        ("class", hits(&[lines(1..=900, "refund")]), ""),
        ("method", hits(&[lines(880..=890, "refund")]), ""),
    ]);
    assert_mentions(&ask(&world, "refund")["results"], "refund_step(885)");
}

#[test]
fn results_that_disagree_are_both_kept() {
    let pairs = [
        ("It takes 30 days.", "It takes 60 days."),
        ("Postage is included.", "Postage is not included."),
        ("Bring a receipt and a card.", "Bring a receipt or a card."),
        ("It holds if paid > owed.", "It holds if paid < owed."),
        ("Cash goes before credit.", "Credit goes before cash."),
    ];
    for (one, other) in pairs {
        let [one, other] = [one, other].map(|claim| format!("{POLICY} {claim}"));
        let world = serving(&[("one", searching(&one), ""), ("other", searching(&other), "weight = 0.9")]);
        assert_eq!(column(&ask(&world, "refunds")["results"], "text"), [one, other]);
    }
    let mut stale = lines(1..=3, "refund");
    stale["text"] = "refund_step(1)\nrefund_twice()".into();
    let world = serving(&[("fresh", hits(&[lines(1..=3, "refund")]), ""), ("stale", hits(&[stale]), "")]);
    assert_eq!(ask(&world, "refund")["results"].as_array().unwrap().len(), 2);
}

#[test]
fn every_budget_is_kept_and_no_code_block_is_cut() {
    let block = format!("````md\n```py\n{}```\nEnd of the sample. Really.\n````", "refund(order)\n".repeat(20));
    let pages: Vec<Value> = (0..8)
        .map(|n| json!({"title": "Refunds", "text": format!("Rule {n}. {POLICY} Keep your receipt until then.\n{block}\nMore on refunds.\n{block}")}))
        .collect();
    let world = serving(&[("wiki", hits(&pages), "")]);
    let mut shortened = 0;
    for max_tokens in (200..1_500).step_by(50) {
        let reply = gather(&world, json!({"prompt": "refunds", "max_tokens": max_tokens}));
        assert!(reply.to_string().len() <= max_tokens * 4, "over {max_tokens}: {reply}");
        let texts = column(&reply["results"], "text");
        assert!(!texts.is_empty(), "nothing in {max_tokens}");
        assert!(texts.iter().all(|text| !text.replace(&block, "").contains('`')), "{reply}");
        shortened += column(&reply["results"], "title").iter().filter(|title| title.ends_with("(shortened)")).count();
    }
    assert!(shortened > 0);
}

#[test]
fn an_excerpt_of_our_own_documents_has_whole_code_blocks() {
    let world = serving(&[]);
    let filler = "prepare(order, with_care=True)\n".repeat(20);
    world.write("guide.md", format!("# Guide\n\n```py\n{filler}refund(order)\n{filler}```\n\nThat is all.\n"));
    let reply = ask(&world, "refund");
    assert_mentions(&column(&reply["results"], "text")[0], &format!("```py\n{filler}refund(order)\n{filler}```"));
}
