//! Who calls a symbol, and how sure that is.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::meaning::{Explorer, Meaning};
use super::receivers::path_parts;
use super::symbols::Symbol;
use super::{FileIndex, Link};
use crate::code::import::DEFAULT_EXPORT;
use crate::code::language::Grammar;
use crate::code::outline::{Call, Kind};
use crate::error::Result;
use crate::search::keywords::Field;
use crate::store::contents::Body;
use crate::text::{self, is_name_char};

const MAX_LINE_BYTES: usize = 120;
/// How many callers are followed to their own callers.
const MAX_FOLLOWED: usize = 300;
/// A name with more definitions than this says too little to follow a call by name alone.
const MAX_NAMESAKES: usize = 3;
const MAX_FILES_READ_FOR_MENTIONS: usize = 80;
/// Built-in types have these too, so being the only one of the name in a repository proves nothing.
const EVERYDAY_METHODS: &[&str] = &[
    "add", "append", "clear", "clone", "close", "contains", "copy", "count", "delete", "extend", "filter", "find",
    "flush", "format", "get", "has", "index", "insert", "is_empty", "items", "iter", "join", "keys", "len", "map",
    "new", "next", "open", "parse", "pop", "push", "put", "read", "remove", "replace", "run", "send", "set", "size",
    "sort", "split", "start", "update", "values", "write",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    /// The call leads to this definition, in the same file or through imports.
    Certain,
    /// Only the name is the same.
    ByName,
}

pub struct Caller {
    pub file: FileIndex,
    pub line: u32,
    pub text: String,
    /// The definition that holds the call.
    pub within: Option<Symbol>,
    pub confidence: Confidence,
    pub depth: u32,
}

#[derive(Default)]
pub struct Callers {
    /// Nearest first, and among those the certain ones.
    pub list: Vec<Caller>,
    /// Some callers were not followed further.
    pub is_partial: bool,
}

/// Symbols that share a name, with the type that owns each method.
struct Targets<'s> {
    name: &'s str,
    symbols: &'s [Symbol],
    owners: Vec<Meaning>,
    is_only_one: bool,
}

impl Explorer<'_> {
    /// `symbols` all have one name.
    pub fn callers(&self, symbols: &[Symbol], depth: u32) -> Result<Callers> {
        let mut callers = Callers::default();
        let mut followed: FxHashSet<_> = symbols.iter().map(Symbol::key).collect();
        let mut level = vec![(symbols.to_vec(), Confidence::Certain)];
        let mut listed = FxHashSet::default();
        for distance in 1..=depth {
            let first = callers.list.len();
            for (symbols, reached_with) in std::mem::take(&mut level) {
                let is_common = self.definers(&symbols[0].name)?.len() > MAX_NAMESAKES;
                for mut caller in self.direct_callers(&symbols)? {
                    let is_guess = is_common && caller.confidence == Confidence::ByName;
                    callers.is_partial |= is_guess && depth > 1;
                    (caller.depth, caller.confidence) = (distance, caller.confidence.max(reached_with));
                    if (is_guess && distance > 1) || !listed.insert((caller.file, caller.line)) {
                        continue;
                    }
                    level.extend(
                        caller
                            .within
                            .clone()
                            .filter(|within| !is_guess && followed.insert(within.key()))
                            .map(|within| (vec![within], caller.confidence)),
                    );
                    callers.list.push(caller);
                }
            }
            callers.list[first..]
                .sort_by_key(|caller| (caller.confidence, self.graph.file(caller.file).role, caller.file, caller.line));
            level.sort_by_key(|(_, confidence)| *confidence);
            let room = MAX_FOLLOWED.saturating_sub(followed.len() - level.len() - symbols.len());
            callers.is_partial |= level.len() > room && distance < depth;
            level.truncate(room);
            if level.is_empty() {
                break;
            }
        }
        Ok(callers)
    }

    fn direct_callers(&self, symbols: &[Symbol]) -> Result<Vec<Caller>> {
        let name = symbols[0].name.as_str();
        let methods = symbols.iter().filter(|symbol| symbol.kind == Kind::Method);
        let owners = methods
            .map(|method| self.type_named(method.file, method.owner.as_deref().unwrap_or_default()))
            .filter_map(Result::transpose)
            .collect::<Result<_>>()?;
        let is_only_one = self.definers(name)?.len() == 1 && self.symbols_named(name)?.len() == 1;
        let targets = Targets { name, symbols, owners, is_only_one };
        let aliases = self.aliases(symbols);
        let files: BTreeSet<FileIndex> =
            self.files_with(Field::Called, name)?.into_iter().chain(aliases.iter().map(|(file, _)| *file)).collect();
        let family = |file| self.grammar(file).map(Grammar::family);

        let mut callers: Vec<Caller> = Vec::new();
        for file in files.into_iter().filter(|&file| symbols.iter().any(|symbol| family(symbol.file) == family(file))) {
            let body = self.body(file)?;
            let is_wanted =
                |called: &str| called == name || aliases.iter().any(|(place, alias)| *place == file && alias == called);
            for call in body.analysis.outline.calls.iter().filter(|call| call.names(&body.text).any(is_wanted)) {
                let Some(confidence) = self.judge(file, &body, call, &targets)? else { continue };
                let within =
                    body.analysis.outline.innermost_index_at(call.line).map(|index| Symbol::new(file, &body, index));
                callers.push(Caller {
                    file,
                    line: call.line,
                    text: line_at(&body.text, call.name_start as usize),
                    within,
                    confidence,
                    depth: 1,
                });
            }
        }
        callers.sort_by_key(|caller| caller.confidence);
        Ok(callers)
    }

    /// `None` if the call provably goes elsewhere.
    fn judge(&self, file: FileIndex, body: &Body, call: &Call, targets: &Targets) -> Result<Option<Confidence>> {
        let is_named = call.name(&body.text) == targets.name;
        let is_bare = call.receiver(&body.text).is_empty();
        let parts = path_parts(call.callee(&body.text)).unwrap_or_default();
        let (meaning, rest) = self.meaning(file, &parts)?;
        let is_target = |defined_in: FileIndex, name: &str| {
            name == targets.name
                && targets.symbols.iter().any(|symbol| symbol.file == defined_in && symbol.kind != Kind::Method)
        };
        let is_in_local_module = |module: &str| {
            targets.symbols.iter().any(|symbol| {
                symbol.owner.as_deref() == Some(module) && meaning == Meaning::Item(symbol.file, module.to_owned())
            })
        };
        let may_be_on_self = is_bare
            && matches!(self.grammar(file), Some(Grammar::Java | Grammar::Cpp | Grammar::CSharp | Grammar::Ruby));
        match (&meaning, rest) {
            (Meaning::Item(defined_in, name), _) if is_target(*defined_in, name) => {
                return Ok(Some(if is_shadowed(body, call, parts[0]) {
                    Confidence::ByName
                } else {
                    Confidence::Certain
                }));
            }
            (Meaning::Item(_, module), [_]) if is_named && is_in_local_module(module) => {
                return Ok(Some(Confidence::Certain));
            }
            _ if !is_named => return Ok(None),
            // One name can have a definition for each platform, so only Python and JavaScript settle it.
            (Meaning::Item(..), [])
                if matches!(
                    self.grammar(file).map(Grammar::family),
                    Some(Grammar::Python | Grammar::JavaScript | Grammar::Rust)
                ) =>
            {
                return Ok(None);
            }
            (Meaning::Outside, []) => return Ok(None),
            (Meaning::Outside, [_]) if self.imports_whole_package(file, parts[0]) => return Ok(None),
            _ if targets.owners.is_empty() || (is_bare && !may_be_on_self) => return Ok(Some(Confidence::ByName)),
            _ => {}
        }
        self.judge_method(file, body, call, targets).map(Some)
    }

    fn judge_method(&self, file: FileIndex, body: &Body, call: &Call, targets: &Targets) -> Result<Confidence> {
        let lineage = self.receiver_lineage(file, body, call)?;
        for ancestor in &lineage {
            if targets.owners.contains(ancestor) {
                return Ok(Confidence::Certain);
            }
            let Meaning::Item(defined_in, type_name) = ancestor else { continue };
            let outline = &self.body(*defined_in)?.analysis.outline;
            if outline
                .definitions
                .iter()
                .any(|method| method.name == targets.name && outline.owner(method) == Some(type_name))
            {
                return Ok(Confidence::ByName);
            }
        }
        // An object of unknown type, in a file that has the one type with such a method at hand.
        let has_owner = || -> Result<bool> {
            let Some(owner @ Meaning::Item(_, type_name)) = targets.owners.first() else { return Ok(false) };
            Ok(self.type_named(file, type_name)?.as_ref() == Some(owner))
        };
        let is_distinctive =
            targets.is_only_one && !EVERYDAY_METHODS.iter().any(|everyday| everyday.eq_ignore_ascii_case(targets.name));
        Ok(if lineage.is_empty() && is_distinctive && has_owner()? { Confidence::Certain } else { Confidence::ByName })
    }

    fn imports_whole_package(&self, file: FileIndex, local: &str) -> bool {
        self.graph.imports(file).any(|(import, link)| {
            import.local.as_deref() == Some(local) && import.member.is_none() && matches!(link, Link::Package(_))
        })
    }

    /// The other names that the symbols are imported under, with the file of each.
    fn aliases(&self, symbols: &[Symbol]) -> Vec<(FileIndex, String)> {
        let mut bindings: Vec<(FileIndex, &str)> = symbols
            .iter()
            .filter(|symbol| symbol.kind != Kind::Method)
            .map(|symbol| (symbol.file, symbol.name.as_str()))
            .collect();
        let mut seen: FxHashSet<_> = bindings.iter().copied().collect();
        while let Some((exporter, name)) = bindings.pop() {
            for importer in self.graph.importers[exporter].iter().copied().chain([exporter]) {
                for (import, link) in self.graph.imports(importer).filter(|(_, link)| link.files().contains(&exporter))
                {
                    let local = match link {
                        Link::Member(_, member) if member == name => import.local.as_deref(),
                        Link::Module(_)
                            if import.is_wildcard()
                                && self.grammar(importer).map(Grammar::family) != Some(Grammar::C) =>
                        {
                            Some(name)
                        }
                        Link::Module(_) if name == DEFAULT_EXPORT => import.local.as_deref(),
                        _ => None,
                    };
                    bindings.extend(local.map(|local| (importer, local)).filter(|binding| seen.insert(*binding)));
                }
            }
        }
        seen.into_iter()
            .filter(|(_, local)| *local != symbols[0].name)
            .map(|(file, local)| (file, local.to_owned()))
            .collect()
    }

    /// Code that names a symbol without calling, defining or importing it, such as a callback or a
    /// type. `None` if the name is too common to look.
    pub fn mentions(&self, symbols: &[Symbol]) -> Result<Option<Vec<(FileIndex, u32, String)>>> {
        let name = symbols[0].name.as_str();
        let mut files = self.mentioning(name)?;
        files.retain(|&file| self.grammar(file).is_some());
        if files.len() > MAX_FILES_READ_FOR_MENTIONS {
            return Ok(None);
        }
        files.sort_by_key(|&file| self.graph.file(file).role);
        let mut mentions = Vec::new();
        for file in files {
            let (body, mut line, mut counted_to) = (self.body(file)?, 1, 0);
            let (text, outline) = (&body.text, &body.analysis.outline);
            for (start, _) in text.match_indices(name).filter(|(start, _)| {
                !text[..*start].ends_with(is_name_char) && !text[start + name.len()..].starts_with(is_name_char)
            }) {
                line += text[counted_to..start].matches('\n').count() as u32;
                counted_to = start;
                let quoted = line_at(text, start);
                let is_other_use = !outline
                    .calls
                    .iter()
                    .any(|call| call.line == line && call.names(text).any(|called| called == name))
                    && !outline.definitions.iter().any(|found| {
                        (found.name_line == line && found.name == name) || found.doc.contains(&(start as u32))
                    })
                    && !["#", "//", "/*", "* ", "import ", "from ", "use ", "pub use "]
                        .iter()
                        .any(|opening| quoted.starts_with(opening))
                    && !(quoted.trim_end_matches(',') == name
                        && self.graph.imports(file).any(|(import, _)| import.local.as_deref() == Some(name)));
                if is_other_use
                    && mentions.last().is_none_or(|(last_file, last_line, _)| (*last_file, *last_line) != (file, line))
                {
                    mentions.push((file, line, quoted));
                }
            }
        }
        Ok(Some(mentions))
    }
}

/// A parameter of the enclosing function has the name.
fn is_shadowed(body: &Body, call: &Call, name: &str) -> bool {
    let function = body
        .analysis
        .outline
        .innermost_at(call.line)
        .filter(|found| found.kind.is_callable() && found.name_line < call.line);
    let parameters = function
        .and_then(|function| function.signature_text(&body.text).split_once('('))
        .map_or("", |(_, parameters)| parameters);
    let names_it = |parameter: &str| {
        parameter
            .trim_start()
            .strip_prefix(name)
            .is_some_and(|rest| rest.is_empty() || (rest.starts_with([')', '=', ':']) && !rest.starts_with("::")))
    };
    parameters.split(',').any(names_it)
}

fn line_at(text: &str, offset: usize) -> String {
    let start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    let start =
        if offset - start > MAX_LINE_BYTES { text.floor_char_boundary(offset - MAX_LINE_BYTES / 2) } else { start };
    let line = text::prefix(&text[start..], 4 * MAX_LINE_BYTES).lines().next().unwrap_or_default();
    text::shorten(line.trim(), MAX_LINE_BYTES).into_owned()
}
