//! Builds values from the parser's events: maps, lists, anchors and merge keys. Nothing recurses.

use std::collections::HashMap;

use granit_parser::{Event, Parser, ScalarStyle, Tag};
use serde_json::{Map, Value};

use crate::error::too_deep;
use crate::scalar::Scalar;
use crate::{Document, Error, MAX_ALIAS_BYTES, MAX_DEPTH};

/// What the smallest map with an entry takes in memory.
const MAP_BYTES: usize = 640;

/// Reads the parts of one text, which share a budget for aliases.
pub(crate) struct Reader {
    alias_budget: usize,
    /// Whether a block scalar that ends the text without a line break is left without one.
    keep_ragged_end: bool,
}

impl Reader {
    pub(crate) fn new(keep_ragged_end: bool) -> Self {
        Self {
            alias_budget: MAX_ALIAS_BYTES,
            keep_ragged_end,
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
                self.finish(
                    Node {
                        content,
                        depth: 0,
                        bytes: size_of::<Value>() + value.len(),
                    },
                    anchor_id,
                )
            }
            Event::Alias { anchor_id, .. } => {
                let node = self
                    .anchors
                    .get(&anchor_id)
                    .ok_or("the alias is inside its own anchor")?;
                let node = copy(node, &mut self.alias_budget)?;
                self.finish(node, 0)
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
        if matches!(
            self.open.last(),
            Some(Open {
                items: Items::Map(_, None),
                ..
            })
        ) {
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
        let Some(Open {
            items,
            anchor,
            depth,
            bytes,
        }) = self.open.pop()
        else {
            return Ok(());
        };
        let value = match items {
            Items::List(list) => Value::Array(list),
            Items::Map(map, _) => Value::Object(map),
        };
        self.finish(
            Node {
                content: Content::Collection(value),
                depth,
                bytes,
            },
            anchor,
        )
    }

    /// Puts a node into its parent, or makes it a document.
    fn finish(&mut self, node: Node, anchor: usize) -> Result<(), String> {
        if self.open.len() + node.depth > MAX_DEPTH {
            return Err(too_deep());
        }
        if anchor != 0 {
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
    fn push(&mut self, content: Content) -> Result<(), &'static str> {
        match self {
            Self::List(list) => list.push(content.into_value()?),
            Self::Map(map, pending) => match (pending.take(), content) {
                (None, Content::Scalar(scalar)) => *pending = Some(Key::Name(scalar.into_key()?)),
                (None, Content::MergeKey) => *pending = Some(Key::Merge),
                (None, Content::Collection(_)) => return Err(COMPLEX_KEY),
                (Some(Key::Name(name)), content) => drop(map.insert(name, content.into_value()?)),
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
    let plain = matches!(style, ScalarStyle::Plain { .. });
    let standard = tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:"));
    Ok(Content::Scalar(match standard {
        None if plain && text == "<<" => return Ok(Content::MergeKey),
        Some(Some(tag)) if tag == "merge" && text == "<<" => return Ok(Content::MergeKey),
        None if plain => Scalar::plain(text),
        Some(Some(tag)) => Scalar::tagged(&tag, text)?,
        None | Some(None) => Scalar::Text(text.to_owned()),
    }))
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

fn copy(node: &Node, budget: &mut usize) -> Result<Node, String> {
    let exceeded = || {
        format!(
            "anchors and aliases expand past the limit of {} MiB",
            MAX_ALIAS_BYTES >> 20
        )
    };
    *budget = budget.checked_sub(node.bytes).ok_or_else(exceeded)?;
    Ok(node.clone())
}
