//! A graph of the user's own. An open group is a plate, on which its members stand in columns, so
//! that edges run from left to right.

mod file;

use std::collections::BTreeMap;

use glam::{Vec2, Vec3};
use pilothouse_analysis::graph::draw::Layers;
use pilothouse_analysis::quantities::{count, counted};
use pilothouse_expression::Value;
use pilothouse_format::paths::base_name;
use pilothouse_world::{SceneKind, Subject, View};

use crate::diagram::{Body, Edge, Facts, Figure, Layout, Node, moved_to, shelves};
use crate::scene::Stage;
pub use file::UserGraph;
use file::Vertex;

/// Levels are open from the top while no more nodes than this are shown.
const SHOWN: usize = 120;
const MOST_MEMBERS: usize = 1000;
const MOST_EDGES: usize = 3000;
const FOUND: usize = 10;
const GAP: Vec2 = Vec2::new(1.5, 0.9);
const BORDER: f32 = 0.6;

pub struct GraphScene {
    graph: UserGraph,
    /// How many nodes the file has. Any others are groups by file and folder.
    own_nodes: usize,
    /// For each node, and last for the top level. Those with the most edges come first.
    children: Vec<Vec<usize>>,
    /// For each node, all that lie within it, and the edges that end at it or within it.
    members: Vec<usize>,
    degrees: Vec<usize>,
    open_levels: usize,
}

fn field<'a>(node: &'a Vertex, name: &str) -> Option<&'a Value> {
    node.fields.iter().find(|it| it.0 == name).map(|it| &it.1)
}

/// Gives a large, flat graph, such as that of a program's calls, files and folders to collapse.
fn group_by_file(graph: &mut UserGraph) {
    let mut groups = BTreeMap::new();
    for node in 0..graph.nodes.len() {
        let Some(file) = field(&graph.nodes[node], "file").map(Value::to_string) else {
            continue;
        };
        let folder = file.rsplit_once('/').map(|it| ("folder", it.0));
        let mut member = node;
        for (kind, path) in [("file", &*file)].into_iter().chain(folder) {
            let id = format!("{kind} {path}");
            let group = *groups.entry(id.clone()).or_insert(graph.nodes.len());
            if group == graph.nodes.len() {
                let name = Some(base_name(path))
                    .filter(|it| !it.is_empty())
                    .unwrap_or("elsewhere")
                    .to_owned();
                let fields = vec![("kind".to_owned(), kind.into())];
                graph.nodes.push(Vertex {
                    id,
                    name,
                    parent: None,
                    fields,
                });
            }
            graph.nodes[member].parent = Some(group);
            member = group;
        }
    }
}

impl GraphScene {
    pub fn new(mut graph: UserGraph) -> Self {
        let own_nodes = graph.nodes.len();
        if own_nodes > SHOWN && graph.nodes.iter().all(|it| it.parent.is_none()) {
            group_by_file(&mut graph);
        }
        let top = graph.nodes.len();
        let (mut members, mut degrees) = (vec![0; top], vec![0; top]);
        let (mut children, mut on_level) = (vec![Vec::new(); top + 1], BTreeMap::<_, usize>::new());
        for (index, node) in graph.nodes.iter().enumerate() {
            children[node.parent.unwrap_or(top)].push(index);
            graph
                .ancestry(index)
                .skip(1)
                .for_each(|above| members[above] += 1);
            *on_level.entry(graph.ancestry(index).count()).or_default() += 1;
        }
        let ends = graph.edges.iter().flat_map(|edge| edge.ends);
        ends.flat_map(|end| graph.ancestry(end))
            .for_each(|node| degrees[node] += 1);
        for own in children.iter_mut().filter(|it| it.len() > MOST_MEMBERS) {
            own.sort_by_key(|&node| std::cmp::Reverse(degrees[node]));
        }
        let mut total = 0;
        let fitting = on_level.values().take_while(|&&nodes| {
            total += nodes;
            total <= SHOWN
        });
        let open_levels = fitting.count().saturating_sub(1);
        Self {
            graph,
            own_nodes,
            children,
            members,
            degrees,
            open_levels,
        }
    }

    /// The nodes to show, each after its parent, with that parent's place among them.
    fn shown(&self, view: &View, notes: &mut Vec<String>) -> Vec<(usize, Option<usize>)> {
        let (nodes, wanted) = (&self.graph.nodes, view.search.trim().to_lowercase());
        let is_found =
            |&it: &usize| !wanted.is_empty() && nodes[it].name.to_lowercase().contains(&wanted);
        let is_selected = |&it: &usize| matches!(&view.selection, Some(Subject::Node { id }) if *id == nodes[it].id);
        let sought = (0..nodes.len())
            .filter(is_found)
            .take(FOUND)
            .chain((0..nodes.len()).find(is_selected));
        let leading = Vec::from_iter(sought.flat_map(|it| self.graph.ancestry(it).skip(1)));
        let mut members_of = |node: usize, place| {
            let own = &self.children[node];
            if own.len() > MOST_MEMBERS {
                let (most, all) = (count(MOST_MEMBERS as u64), count(own.len() as u64));
                notes.push(format!("Of {all} nodes side by side, the {most} with the most edges are drawn. Group them with `parent`."));
            }
            own.iter()
                .take(MOST_MEMBERS)
                .map(move |&child| (child, place))
        };
        let (mut shown, mut next) = (Vec::from_iter(members_of(nodes.len(), None)), 0);
        while let Some(&(node, _)) = shown.get(next) {
            let is_usually_open = self.graph.ancestry(node).count() <= self.open_levels;
            if is_usually_open != view.toggled.contains(&nodes[node].id) || leading.contains(&node)
            {
                shown.extend(members_of(node, Some(next)));
            }
            next += 1;
        }
        shown
    }

    fn facts(&self, node: usize, is_open: bool) -> Facts {
        let own = &self.graph.nodes[node];
        let thing = if is_open { "graph.group" } else { "graph.node" };
        let facts = Facts::new(thing, &own.name, Some(Subject::Node { id: own.id.clone() }));
        (own.fields
            .iter()
            .cloned()
            .fold(facts, |facts, (name, value)| facts.with(name, value)))
        .with_count("degree", self.degrees[node])
        .quietly()
        .with_count("members", self.members[node])
        .with_count("depth", self.graph.ancestry(node).count() - 1)
        .with("name", &*own.name)
    }

    /// One edge for all that join the same two shown nodes. Their numbers are summed.
    fn edge(&self, figure: &Figure, ends: [usize; 2], links: &[usize]) -> Edge {
        let [from, to] = ends.map(|end| &figure.nodes[end].facts);
        let id = |facts: &Facts| match &facts.subject {
            Some(Subject::Node { id }) => id.clone(),
            _ => String::new(),
        };
        let subject = Subject::Link {
            from: id(from),
            to: id(to),
        };
        let mut fields = BTreeMap::<&str, Value>::new();
        for (name, value) in links
            .iter()
            .flat_map(|&link| &self.graph.edges[link].fields)
        {
            let add = |sum: &mut Value| {
                if let (Value::Integer(_) | Value::Real(_), Some((a, b))) =
                    (&*sum, sum.to_real().zip(value.to_real()))
                {
                    *sum = Value::Real(a + b);
                }
            };
            fields
                .entry(name)
                .and_modify(add)
                .or_insert_with(|| value.clone());
        }
        let facts = Facts::new(
            "graph.edge",
            format!("{} to {}", from.title, to.title),
            Some(subject),
        );
        let facts = fields.into_iter().fold(facts, |facts, (name, value)| {
            facts.with(name.to_owned(), value)
        });
        let facts = facts.with_count("edges", links.len()).quietly();
        let facts = facts.with("from", &*from.title).with("to", &*to.title);
        Edge {
            facts,
            ends,
            arch: 0.1,
            has_arrow: true,
            ..Edge::default()
        }
    }
}

/// Where the middle of each rectangle goes, and the size of them all.
fn in_columns(sizes: &[Vec2], edges: &[(usize, usize)]) -> (Vec<Vec2>, Vec2) {
    let layers = Layers::new(&vec![false; sizes.len()], edges);
    let mut order = Vec::from_iter(0..sizes.len());
    order.sort_by(|&a, &b| {
        (layers.column[a].cmp(&layers.column[b]))
            .then(layers.middle[a].total_cmp(&layers.middle[b]))
    });
    let columns = Vec::from_iter(order.chunk_by(|&a, &b| layers.column[a] == layers.column[b]));
    let turned = |it: Vec2| Vec2::new(it.y, it.x);
    let depth = shelves::width_for(sizes, GAP, 0.9).max(12.0);
    let packed = Vec::from_iter(columns.iter().map(|column| {
        let sizes = Vec::from_iter(column.iter().map(|&it| turned(sizes[it])));
        shelves::pack(&sizes, depth, turned(GAP))
    }));
    let blocks = Vec::from_iter(packed.iter().map(|it| turned(it.1)));
    let (starts, whole) = shelves::pack(
        &blocks,
        shelves::width_for(&blocks, GAP, 8.0).max(30.0),
        GAP,
    );
    let mut middles = vec![Vec2::ZERO; sizes.len()];
    for ((column, (places, _)), start) in columns.iter().zip(packed).zip(starts) {
        for (&node, place) in column.iter().zip(places) {
            middles[node] = start + turned(place);
        }
    }
    (middles, whole)
}

impl Layout for GraphScene {
    fn figure(&mut self, stage: Stage) -> Figure {
        if self.graph.nodes.is_empty() {
            return Figure::of_note(
                "There is no graph to show. Give one with `--graph FILE`; `pilothouse graph --format json` writes such a file.",
            );
        }
        let mut figure = Figure {
            title: format!(
                "{} and {}",
                counted(self.own_nodes as u64, "node"),
                counted(self.graph.edges.len() as u64, "edge")
            ),
            angles: [0.08, 0.95],
            cut_along: Vec3::X,
            cuts: ("graph.edge", &["sum(edges)"]),
            ..Figure::default()
        };
        let shown = self.shown(stage.view, &mut figure.notes);
        let (top, mut place_of) = (shown.len(), vec![None; self.graph.nodes.len()]);
        let (mut inside, mut seats) = (vec![Vec::new(); top + 1], Vec::new());
        for (place, &(node, parent)) in shown.iter().enumerate() {
            place_of[node] = Some(place);
            seats.push(inside[parent.unwrap_or(top)].len());
            inside[parent.unwrap_or(top)].push(place);
        }
        let mut links = BTreeMap::<_, Vec<_>>::new();
        for (index, edge) in self.graph.edges.iter().enumerate() {
            if let [Some(from), Some(to)] = edge
                .ends
                .map(|end| self.graph.ancestry(end).find_map(|it| place_of[it]))
            {
                links.entry([from, to]).or_default().push(index);
            }
        }
        // An edge orders the two members of one group that its ends lie in. One from a group to what
        // it holds says nothing that the picture does not.
        let mut orders = vec![Vec::new(); top + 1];
        links.retain(|ends, _| {
            let [from, to] =
                ends.map(|end| Vec::from_iter(std::iter::successors(Some(end), |&it| shown[it].1)));
            let parting = from.iter().rev().zip(to.iter().rev()).find(|(a, b)| a != b);
            parting
                .map(|(&a, &b)| orders[shown[a].1.unwrap_or(top)].push((seats[a], seats[b])))
                .is_some()
        });
        let (mut middles, mut sizes) = (vec![Vec2::ZERO; top], vec![Vec2::ONE; top + 1]);
        for group in (0..top)
            .rev()
            .chain([top])
            .filter(|&it| !inside[it].is_empty())
        {
            orders[group].sort_unstable();
            orders[group].dedup();
            let own = Vec::from_iter(inside[group].iter().map(|&it| sizes[it]));
            let (places, whole) = in_columns(&own, &orders[group]);
            for (&member, place) in inside[group].iter().zip(places) {
                middles[member] = place - Vec2::Y * BORDER / 2.0;
            }
            sizes[group] = whole + Vec2::new(2.0, 3.0) * BORDER;
        }
        let most = self.degrees.iter().max().map_or(1, |&it| it.max(1));
        for (place, &(node, on)) in shown.iter().enumerate() {
            let (is_open, own) = (!inside[place].is_empty(), &self.graph.nodes[node]);
            let holder = own
                .parent
                .filter(|_| self.members[node] == 0)
                .unwrap_or(node);
            figure.add(Node {
                facts: self.facts(node, is_open),
                body: if is_open { Body::Plate } else { Body::Ball },
                place: Vec3::new(
                    middles[place].x,
                    if is_open { 0.0 } else { 0.45 },
                    middles[place].y,
                ),
                size: if is_open {
                    Vec3::new(sizes[place].x, 0.2, sizes[place].y)
                } else {
                    Vec3::splat(0.8)
                },
                is_label_below: true,
                on,
                weight: if is_open {
                    0.6
                } else {
                    0.5 * (self.degrees[node] as f32 / most as f32).sqrt()
                },
                fold: (self.members[holder] > 0).then(|| self.graph.nodes[holder].id.clone()),
                ..Node::default()
            });
        }
        let mut links = Vec::from_iter(links);
        links.sort_by_key(|it| std::cmp::Reverse(it.1.len()));
        if links.len() > MOST_EDGES {
            let note = format!(
                "Of {} edges between these nodes, {} are drawn.",
                count(links.len() as u64),
                count(MOST_EDGES as u64)
            );
            figure.notes.push(note);
        }
        figure.edges = Vec::from_iter(
            links
                .iter()
                .take(MOST_EDGES)
                .map(|(ends, links)| self.edge(&figure, *ends, links)),
        );
        figure
    }

    /// Opens a group, or goes to the line that a node names.
    fn drill(&self, stage: Stage, figure: &Figure, subject: &Subject) -> Option<View> {
        let node = figure.nodes.get(figure.find(subject)?)?;
        if node.body == Body::Ball && node.facts.get("members")? != Value::Integer(0) {
            let (mut view, entry) = (stage.view.clone(), node.fold.clone()?);
            if !view.toggled.remove(&entry) {
                view.toggled.insert(entry);
            }
            return Some(view);
        }
        let line = node.facts.get("line")?.to_real().filter(|&it| it >= 1.0)? as u32;
        let line = Subject::Line {
            file: node.facts.get("file")?.to_string(),
            line,
        };
        Some(moved_to(stage.view, SceneKind::Source, Some(line)))
    }
}
