//! Builds values from the parser's events: maps, lists, anchors and merge keys. Nothing recurses.

use std::collections::HashMap;

use libyaml_safer::{EventData, ScalarStyle};
use serde_json::{Map, Value};

use crate::document::Document;
use crate::error::too_deep;
use crate::limits::{MAX_ALIAS_BYTES, MAX_DEPTH, Room};
use crate::scalar::Scalar;

/// What the smallest map with an entry takes in memory.
const MAP_BYTES: usize = 640;

const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

/// A position in [`Builder::anchored`].
type Anchor = Option<usize>;

pub(crate) struct Builder {
    room: Room,
    alias_budget: usize,
    /// The last anchor of each name.
    anchors: HashMap<String, usize>,
    /// The node of each anchor, once it has ended.
    anchored: Vec<Option<Node>>,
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
    anchor: Anchor,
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
    pub fn new(room: Room) -> Self {
        Self {
            room,
            alias_budget: MAX_ALIAS_BYTES,
            anchors: HashMap::new(),
            anchored: Vec::new(),
            open: Vec::new(),
            first_line: 0,
            inexact_numbers: Vec::new(),
            documents: Vec::new(),
        }
    }

    pub fn take_documents(&mut self) -> Vec<Document> {
        std::mem::take(&mut self.documents)
    }

    pub fn take(&mut self, event: EventData, line: usize) -> Result<(), String> {
        if self.open.is_empty() {
            self.first_line = line;
        }
        match event {
            EventData::Scalar {
                value,
                style,
                anchor,
                tag,
                ..
            } => {
                let bytes = size_of::<Value>() + value.len();
                let content = self.resolve(value, style, tag.as_deref(), line)?;
                let node = Node {
                    content,
                    depth: 0,
                    bytes,
                };
                let anchor = self.declare(anchor);
                self.finish(node, anchor)
            }
            EventData::Alias { anchor } => {
                let position = self.anchors.get(&anchor);
                let position = position.ok_or("the alias names no anchor of this document")?;
                let node = self.anchored[*position].as_ref();
                let node = node.ok_or("the alias is inside its own anchor")?;
                let node = copy(node, &mut self.alias_budget)?;
                self.finish(node, None)
            }
            EventData::SequenceStart { anchor, .. } => self.start(Items::List(Vec::new()), anchor),
            EventData::MappingStart { anchor, .. } => {
                self.room.take_map()?;
                self.start(Items::Map(Map::new(), None), anchor)
            }
            EventData::SequenceEnd | EventData::MappingEnd => self.end(),
            EventData::DocumentStart { .. } => {
                self.anchors.clear();
                self.anchored.clear();
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn resolve(
        &mut self,
        text: String,
        style: ScalarStyle,
        tag: Option<&str>,
        line: usize,
    ) -> Result<Content, String> {
        let is_plain = style == ScalarStyle::Plain;
        let scalar = match tag.map(|tag| tag.strip_prefix(STANDARD_TAGS)) {
            None if is_plain && text == "<<" => return Ok(Content::MergeKey),
            Some(Some("merge")) if text == "<<" => return Ok(Content::MergeKey),
            None if is_plain => Scalar::other_than_text(&text),
            Some(Some(standard)) => Some(Scalar::tagged(standard, &text)?),
            None | Some(None) => None,
        };
        if scalar.as_ref().is_some_and(|it| it.is_inexact(&text)) {
            self.inexact_numbers.push(line);
        }
        Ok(Content::Scalar(scalar.unwrap_or(Scalar::Text(text))))
    }

    fn declare(&mut self, name: Option<String>) -> Anchor {
        let position = self.anchored.len();
        self.anchors.insert(name?, position);
        self.anchored.push(None);
        Some(position)
    }

    fn start(&mut self, items: Items, anchor: Option<String>) -> Result<(), String> {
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
        let anchor = self.declare(anchor);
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
    fn finish(&mut self, node: Node, anchor: Anchor) -> Result<(), String> {
        self.room.take_value()?;
        if self.open.len() + node.depth > MAX_DEPTH {
            return Err(too_deep());
        }
        if let Some(position) = anchor {
            self.anchored[position] = Some(copy(&node, &mut self.alias_budget)?);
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
