//! Builds values from the parser's events: maps, lists, anchors and merge keys. Nothing recurses.

use std::collections::HashMap;

use granit_parser::{Event, Parser, ScalarStyle, Tag};
use serde_json::{Map, Value};

use crate::document::Document;
use crate::error::{Error, too_deep};
use crate::limits::{MAX_ALIAS_BYTES, MAX_DEPTH};
use crate::scalar::Scalar;

/// What the smallest map with an entry takes in memory.
const MAP_BYTES: usize = 640;

/// The parser's anchor id for a node that has none.
const NO_ANCHOR: usize = 0;

/// Reads the parts of one text, which share a budget for aliases.
pub(crate) struct Reader {
    alias_budget: usize,
    /// Whether a block scalar that ends the text without a line break is left without one.
    keep_ragged_end: bool,
}

impl Reader {
    pub(crate) fn for_manifest() -> Self {
        Self {
            alias_budget: MAX_ALIAS_BYTES,
            keep_ragged_end: false,
        }
    }

    pub(crate) fn for_settings() -> Self {
        Self {
            alias_budget: MAX_ALIAS_BYTES,
            keep_ragged_end: true,
        }
    }

    /// The documents of `part` that are not empty.
    pub(crate) fn read(&mut self, part: &str, lines_before: usize) -> Result<Vec<Document>, Error> {
        let options = granit_parser::options! {
            emit_comments: false,
            flow_nesting_limit: MAX_DEPTH,
            block_nesting_limit: MAX_DEPTH,
            block_scalar_eof_without_line_feed: self.keep_ragged_end,
        };
        let mut builder = Builder {
            alias_budget: self.alias_budget,
            ..Builder::default()
        };
        for event in Parser::new_from_str_with_options(part, options) {
            let (event, span) = event.map_err(|error| Error::syntax(&error, lines_before))?;
            let line = lines_before + span.start.line();
            builder
                .take(event, line)
                .map_err(|reason| Error::at(&span.start, lines_before, reason))?;
        }
        self.alias_budget = builder.alias_budget;
        Ok(builder.documents)
    }
}

#[derive(Default)]
struct Builder {
    alias_budget: usize,
    anchors: HashMap<usize, Node>,
    open: Vec<Open>,
    first_line: usize,
    inexact_numbers: Vec<usize>,
    documents: Vec<Document>,
}

/// A finished node, with its depth and its rough size in memory.
#[derive(Clone)]
struct Node {
    content: Content,
    depth: usize,
    bytes: usize,
}

#[derive(Clone)]
enum Content {
    Scalar(Scalar),
    MergeKey,
    Collection(Value),
}

/// A map or list whose end has not come yet.
struct Open {
    items: Items,
    anchor: usize,
    depth: usize,
    bytes: usize,
}

enum Items {
    List(Vec<Value>),
    /// The entries so far, and the key whose value comes next.
    Map(Map<String, Value>, Option<Key>),
}

enum Key {
    Name(String),
    Merge,
}

impl Builder {
    fn take(&mut self, event: Event<'_>, line: usize) -> Result<(), String> {
        if self.open.is_empty() && event.is_node() {
            self.first_line = line;
        }
        match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let content = resolve(&value, style, tag.as_deref())?;
                if matches!(&content, Content::Scalar(scalar) if scalar.is_inexact(&value)) {
                    self.inexact_numbers.push(line);
                }
                let node = Node {
                    content,
                    depth: 0,
                    bytes: size_of::<Value>() + value.len(),
                };
                self.finish(node, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let node = self
                    .anchors
                    .get(&anchor_id)
                    .ok_or("the alias is inside its own anchor")?;
                let node = copy(node, &mut self.alias_budget)?;
                self.finish(node, NO_ANCHOR)
            }
            Event::SequenceStart { anchor_id, .. } => {
                self.start(Items::List(Vec::new()), anchor_id)
            }
            Event::MappingStart { anchor_id, .. } => {
                self.start(Items::Map(Map::new(), None), anchor_id)
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => self.end(),
            _ => Ok(()),
        }
    }

    fn start(&mut self, items: Items, anchor: usize) -> Result<(), String> {
        if self.open.len() == MAX_DEPTH {
            return Err(too_deep());
        }
        if self
            .open
            .last()
            .is_some_and(|parent| parent.items.expects_key())
        {
            return Err(COMPLEX_KEY.to_owned());
        }
        let bytes = if matches!(items, Items::Map(..)) {
            MAP_BYTES
        } else {
            size_of::<Value>()
        };
        self.open.push(Open {
            items,
            anchor,
            depth: 1,
            bytes,
        });
        Ok(())
    }

    fn end(&mut self) -> Result<(), String> {
        let Some(open) = self.open.pop() else {
            return Ok(());
        };
        let value = match open.items {
            Items::List(list) => Value::Array(list),
            Items::Map(map, _) => Value::Object(map),
        };
        let node = Node {
            content: Content::Collection(value),
            depth: open.depth,
            bytes: open.bytes,
        };
        self.finish(node, open.anchor)
    }

    /// Puts a node into its parent, or makes it a document.
    fn finish(&mut self, node: Node, anchor: usize) -> Result<(), String> {
        if self.open.len() + node.depth > MAX_DEPTH {
            return Err(too_deep());
        }
        if anchor != NO_ANCHOR {
            self.anchors
                .insert(anchor, copy(&node, &mut self.alias_budget)?);
        }
        let Some(parent) = self.open.last_mut() else {
            let value = node.content.into_value()?;
            let inexact_numbers = std::mem::take(&mut self.inexact_numbers);
            if !value.is_null() {
                self.documents.push(Document {
                    value,
                    line: self.first_line,
                    inexact_numbers,
                });
            }
            return Ok(());
        };
        parent.depth = parent.depth.max(node.depth + 1);
        parent.bytes += node.bytes;
        Ok(parent.items.push(node.content)?)
    }
}

const COMPLEX_KEY: &str =
    "a key is a map or a list; if this is a {{ template }}, render it first or quote it";

impl Items {
    fn expects_key(&self) -> bool {
        matches!(self, Self::Map(_, None))
    }

    fn push(&mut self, content: Content) -> Result<(), &'static str> {
        match self {
            Self::List(list) => list.push(content.into_value()?),
            Self::Map(map, pending) => match (pending.take(), content) {
                (None, Content::Scalar(scalar)) => *pending = Some(Key::Name(scalar.into_key()?)),
                (None, Content::MergeKey) => *pending = Some(Key::Merge),
                (None, Content::Collection(_)) => return Err(COMPLEX_KEY),
                (Some(Key::Name(name)), content) => {
                    map.insert(name, content.into_value()?);
                }
                (Some(Key::Merge), content) => merge(map, content.into_value()?)?,
            },
        }
        Ok(())
    }
}

impl Content {
    fn into_value(self) -> Result<Value, &'static str> {
        match self {
            Self::Scalar(scalar) => scalar.into_value(),
            Self::MergeKey => Ok("<<".into()),
            Self::Collection(value) => Ok(value),
        }
    }
}

fn resolve(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Content, String> {
    let is_plain = matches!(style, ScalarStyle::Plain { .. });
    let scalar = match tag {
        None if is_plain && text == "<<" => return Ok(Content::MergeKey),
        None if is_plain => Scalar::plain(text),
        None => Scalar::Text(text.to_owned()),
        Some(tag) => match tag.suffix_in_namespace("tag:yaml.org,2002:") {
            Some(standard) if standard == "merge" && text == "<<" => return Ok(Content::MergeKey),
            Some(standard) => Scalar::tagged(&standard, text)?,
            None => Scalar::Text(text.to_owned()),
        },
    };
    Ok(Content::Scalar(scalar))
}

/// A merge overrides the keys before it. Of several maps, the first wins.
fn merge(map: &mut Map<String, Value>, source: Value) -> Result<(), &'static str> {
    let sources = match source {
        Value::Array(list) => list,
        other => vec![other],
    };
    for source in sources.into_iter().rev() {
        let Value::Object(entries) = source else {
            return Err("the merge key << needs a map or a list of maps");
        };
        map.extend(entries);
    }
    Ok(())
}

/// Copies a node for an anchor or an alias, and charges its size to the budget.
fn copy(node: &Node, budget: &mut usize) -> Result<Node, String> {
    if node.bytes > *budget {
        let mebibytes = MAX_ALIAS_BYTES >> 20;
        return Err(format!(
            "anchors and aliases expand past the limit of {mebibytes} MiB"
        ));
    }
    *budget -= node.bytes;
    Ok(node.clone())
}
