//! YAML or JSON as a tree in which each node knows where it is written. An alias is the very node that it names.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::rc::Rc;

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StructureStyle, options};

use crate::model::meta::Labels;
use crate::sources::files::error::{MAX_ALIAS_EXPANSION, MAX_YAML_DEPTH};

/// Bytes of one of the repository's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    pub file: usize,
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub at: Position,
    pub shape: Content,
    pub style: Style,
    /// Whether an anchor is defined on it or inside it.
    pub has_anchor: bool,
}

#[derive(Clone, Debug)]
pub enum Content {
    Scalar(String),
    Map(BTreeMap<String, Rc<Node>>),
    List(Vec<Rc<Node>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    Quoted,
    /// After a `|`.
    Literal,
    Block,
    /// In brackets or braces.
    Flow,
    /// Put together of a base and a patch. Its position is the base's.
    Merged,
}

/// A node, with its size and depth once aliases are written out.
#[derive(Clone)]
struct SizedNode {
    node: Rc<Node>,
    size: usize,
    depth: usize,
}

/// A map or a list that hasn't ended yet.
struct Open {
    node: Node,
    anchor: usize,
    children: Vec<SizedNode>,
}

impl Position {
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

impl Node {
    pub fn get(&self, keys: &[&str]) -> Option<&Rc<Node>> {
        let (first, rest) = keys.split_first()?;
        let Content::Map(entries) = &self.shape else {
            return None;
        };
        let child = entries.get(*first)?;
        if rest.is_empty() {
            Some(child)
        } else {
            child.get(rest)
        }
    }

    /// None for a null, a map or a list.
    pub fn text(&self) -> Option<&str> {
        match &self.shape {
            Content::Scalar(text) if !self.is_null() => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        let is_word = |text: &str| matches!(text, "" | "~" | "null" | "Null" | "NULL");
        self.style == Style::Plain && matches!(&self.shape, Content::Scalar(text) if is_word(text))
    }

    pub fn text_at(&self, keys: &[&str]) -> Option<&str> {
        self.get(keys)?.text()
    }

    pub fn items(&self) -> &[Rc<Node>] {
        match &self.shape {
            Content::List(items) => items,
            _ => &[],
        }
    }

    pub fn items_at(&self, keys: &[&str]) -> &[Rc<Node>] {
        self.get(keys).map_or(&[], |list| list.items())
    }

    pub fn texts_at(&self, keys: &[&str]) -> impl Iterator<Item = &str> + use<'_> {
        self.items_at(keys).iter().filter_map(|item| item.text())
    }

    pub fn entries(&self) -> impl Iterator<Item = (&String, &Rc<Node>)> {
        let entries = match &self.shape {
            Content::Map(entries) => Some(entries),
            _ => None,
        };
        entries.into_iter().flatten()
    }

    /// Empty for anything but a map.
    pub fn cloned_entries(&self) -> BTreeMap<String, Rc<Node>> {
        match &self.shape {
            Content::Map(entries) => entries.clone(),
            _ => BTreeMap::new(),
        }
    }

    pub fn labels_at(&self, keys: &[&str]) -> Labels {
        let entries = self.get(keys).into_iter().flat_map(|map| map.entries());
        entries
            .filter_map(|(key, value)| Some((key.clone(), value.text()?.to_owned())))
            .collect()
    }

    /// The same place, with other content.
    pub fn with(&self, shape: Content) -> Rc<Self> {
        Rc::new(Self {
            at: self.at,
            shape,
            style: Style::Merged,
            has_anchor: self.has_anchor,
        })
    }

    /// Itself and all below it, once for each way there.
    pub fn visit(&self, each: &mut impl FnMut(&Self)) {
        each(self);
        let children = self
            .items()
            .iter()
            .chain(self.entries().map(|(_, child)| child));
        children.for_each(|child| child.visit(each));
    }
}

/// The documents in `part` of a file's text.
pub fn parse(text: &str, part: Position) -> Result<Vec<Rc<Node>>, String> {
    let source = text.get(part.range()).unwrap_or_default();
    let (mut documents, mut open) = (Vec::new(), Vec::<Open>::new());
    let mut anchors = HashMap::new();
    let mut aliased = 0;
    for event in Parser::new_from_str_with_options(source, options! { emit_comments: false }) {
        let (event, span) = event.map_err(|error| error.to_string())?;
        let range = span.byte_range().unwrap_or_default();
        let mut at = Position {
            file: part.file,
            start: part.start + range.start,
            end: part.start + range.end,
        };
        let is_alias = matches!(event, Event::Alias(_));
        let (done, anchor) = match event {
            Event::Scalar(text, style, anchor, _) => {
                let shape = Content::Scalar(text.into_owned());
                let node = new(at, shape, scalar_style(style), anchor);
                (SizedNode::of(node, 0, 0), anchor)
            }
            Event::Alias(anchor) => {
                let named: &SizedNode = anchors
                    .get(&anchor)
                    .ok_or("an alias is inside its own anchor")?;
                aliased += named.size;
                (named.clone(), 0)
            }
            Event::SequenceStart(style, anchor, _) => {
                open.push(Open::new(at, Content::List(Vec::new()), style, anchor));
                continue;
            }
            Event::MappingStart(style, anchor, _) => {
                open.push(Open::new(at, Content::Map(BTreeMap::new()), style, anchor));
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let ended = open.pop().ok_or("it ends what never began")?;
                let anchor = ended.anchor;
                let done = ended.close(at.end);
                at = done.node.at;
                (done, anchor)
            }
            _ => continue,
        };
        if aliased > MAX_ALIAS_EXPANSION || done.depth > MAX_YAML_DEPTH {
            return Err("it is nested too deeply, or its aliases expand too far".to_owned());
        }
        if anchor != 0 {
            anchors.insert(anchor, done.clone());
        }
        match open.last_mut() {
            Some(parent) => {
                parent.node.at.end = parent.node.at.end.max(at.end);
                parent.node.has_anchor |= done.node.has_anchor && !is_alias;
                parent.children.push(done);
            }
            None => documents.push(done.node),
        }
    }
    Ok(documents)
}

impl SizedNode {
    /// `size` and `depth` are those of what is below it.
    fn of(node: Node, size: usize, depth: usize) -> Self {
        Self {
            node: Rc::new(node),
            size: size + 1,
            depth: depth + 1,
        }
    }
}

impl Open {
    fn new(at: Position, shape: Content, style: StructureStyle, anchor: usize) -> Self {
        let style = if style == StructureStyle::Flow {
            Style::Flow
        } else {
            Style::Block
        };
        Self {
            node: new(at, shape, style, anchor),
            anchor,
            children: Vec::new(),
        }
    }

    fn close(self, end: usize) -> SizedNode {
        let Self {
            mut node, children, ..
        } = self;
        let size = children.iter().map(|child| child.size).sum::<usize>();
        let depth = children.iter().map(|child| child.depth).max().unwrap_or(0);
        let children: Vec<Rc<Node>> = children.into_iter().map(|child| child.node).collect();
        node.shape = match node.shape {
            Content::Map(_) => Content::Map(entries(&children)),
            _ => Content::List(children),
        };
        // A list that isn't indented is said to start where its first entry does, and the two must differ.
        if node
            .items()
            .first()
            .is_some_and(|first| first.at.start == node.at.start)
        {
            node.at.start = node.at.start.saturating_sub(1);
        }
        // A block's end is reported after the comments that follow it.
        if node.style == Style::Flow {
            node.at.end = end;
        }
        SizedNode::of(node, size, depth)
    }
}

/// The last of two equal keys wins, and any key wins over one that `<<` brings in.
fn entries(keys_and_values: &[Rc<Node>]) -> BTreeMap<String, Rc<Node>> {
    let mut entries = BTreeMap::new();
    for [key, value] in keys_and_values.as_chunks().0 {
        match key.text() {
            Some("<<") => {
                let maps = value.items().iter().chain([value]);
                for (key, value) in maps.flat_map(|map| map.entries()) {
                    entries
                        .entry(key.clone())
                        .or_insert_with(|| Rc::clone(value));
                }
            }
            Some(key) => drop(entries.insert(key.to_owned(), Rc::clone(value))),
            None => {}
        }
    }
    entries
}

fn new(at: Position, shape: Content, style: Style, anchor: usize) -> Node {
    Node {
        at,
        shape,
        style,
        has_anchor: anchor != 0,
    }
}

fn scalar_style(style: ScalarStyle) -> Style {
    match style {
        ScalarStyle::Plain => Style::Plain,
        ScalarStyle::Literal => Style::Literal,
        _ => Style::Quoted,
    }
}
