//! Markdown's fenced code blocks, which are never cut.

use std::ops::Range;

/// Follows a text line by line. Only a fence at least as long as the opening one, and of its kind, closes a block.
#[derive(Default)]
pub struct Fences(Option<(char, usize)>);

impl Fences {
    pub fn is_open(&self) -> bool {
        self.0.is_some()
    }

    /// Returns whether the line is part of a block, counting its fences.
    pub fn read(&mut self, line: &str) -> bool {
        let (line, was_open) = (line.trim(), self.is_open());
        let Some(mark) = line.chars().next().filter(|mark| matches!(mark, '`' | '~')) else { return was_open };
        let rest = line.trim_start_matches(mark);
        let length = line.len() - rest.len();
        match self.0 {
            // In reStructuredText, a long row of tildes underlines a heading.
            None if length >= 3 && !rest.contains(mark) && (mark == '`' || length <= 4) => {
                self.0 = Some((mark, length));
            }
            Some((opening, least)) if mark == opening && length >= least && rest.is_empty() => self.0 = None,
            _ => {}
        }
        was_open || self.is_open()
    }
}

/// These lines of `text`, counted from 0, and the rest of any block that they start or end in.
pub fn with_whole_blocks(text: &str, wanted: Range<usize>) -> String {
    let (mut fences, mut kept) = (Fences::default(), Vec::new());
    for (number, line) in text.lines().enumerate() {
        if !fences.is_open() && number >= wanted.end {
            break;
        }
        if !fences.is_open() && number <= wanted.start {
            kept.clear();
        }
        fences.read(line);
        kept.push(line);
    }
    kept.join("\n")
}
