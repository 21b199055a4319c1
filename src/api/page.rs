//! Cuts a list to a size, and says how to get the rest.

use serde::Serialize;

use crate::error::{Error, Result};

/// Leaves room for the rest of a reply within 8 KB.
pub const DEFAULT_LIST_BYTES: usize = 6_500;

pub fn offset(cursor: Option<&str>) -> Result<usize> {
    let refuse = |_| {
        Error::invalid("That `cursor` is not one that a reply gave. Pass `next_cursor` unchanged, or leave it out.")
    };
    cursor
        .filter(|cursor| !cursor.is_empty())
        .map_or(Ok(0), |cursor| cursor.parse::<u32>().map(|offset| offset as usize).map_err(refuse))
}

pub fn next_cursor(end: usize, total: usize) -> Option<String> {
    (end < total).then(|| end.to_string())
}

pub fn json_bytes(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// As many items as fit, but at least one. The rest are never made.
pub fn fit<T: Serialize>(items: impl IntoIterator<Item = Result<T>>, max_bytes: usize) -> Result<Vec<T>> {
    let (mut kept, mut bytes) = (Vec::new(), 0);
    for item in items {
        let item = item?;
        bytes += json_bytes(&item) + 1;
        if bytes > max_bytes && !kept.is_empty() {
            break;
        }
        kept.push(item);
    }
    Ok(kept)
}
