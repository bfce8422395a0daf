//! A procedure as a town. A loop or branch is a terrace, on which what it holds stands in the order
//! of the source. Time is height: a call is a tower, and so is the code that a terrace has to itself.

mod town;

use glam::Vec3;
use pilothouse_analysis::graph::Measurements;
use pilothouse_analysis::graph::program::Program;
use pilothouse_analysis::graph::regions::{EdgeKind, Node as Construct, NodeKind, RegionGraph};
use pilothouse_format::paths::base_name;
use pilothouse_world::{SceneKind, Subject, View};

use crate::diagram::{Body, Edge, Facts, Figure, Layout, Node, moved_to};
use crate::measures::{NO_PROBES, Spot, key_of, whose};
use crate::scene::Stage;
use town::{COSTLIEST, Plot, Town};

const TERRACE: f32 = 0.16;

const TOWER: &str = "regions.region";

#[derive(Default)]
pub struct Regions {
    /// The procedure whose graph is kept, and the number of units then.
    made_of: Option<(Spot, usize)>,
    graph: Option<RegionGraph>,
}

fn add_flow(figure: &mut Figure, ends: [usize; 2], is_jump: bool) {
    let [from, to] = ends.map(|end| figure.nodes[end].facts.title.as_str());
    let facts = Facts::new("regions.flow", "", None)
        .with("from", from)
        .with("to", to);
    figure.edges.push(Edge {
        facts: facts.with("kind", if is_jump { "jump" } else { "next" }),
        ends,
        arch: if is_jump { 0.25 } else { 0.0 },
        has_arrow: is_jump,
        is_low: !is_jump,
        is_quiet: false,
    });
}

impl Layout for Regions {
    fn figure(&mut self, stage: Stage) -> Figure {
        let Stage { world, view, .. } = stage;
        let profile = world.profile_of(view.rank);
        let Some(focus) = Spot::in_focus(world, view, &profile) else {
            return Figure::of_note(NO_PROBES);
        };
        let spot = Spot {
            construct: None,
            ..focus
        };
        if self.made_of.replace((spot, world.units.len())) != self.made_of {
            let program = Program::new(&world.units);
            let mut definitions = program.procedures.iter().flatten();
            let own =
                definitions.find(|it| std::ptr::eq(it.procedure, spot.within(&world.units).1));
            self.graph = own.map(|it| RegionGraph::new(&program, it, &Measurements::default()));
        }
        let Some(graph) = &self.graph else {
            return Figure::of_note(NO_PROBES);
        };
        let town = Town::new(graph, world, spot, &profile);
        let folding = town.folding(
            view,
            focus
                .within(&world.units)
                .2
                .and_then(|it| key_of(&it.probe)),
        );
        let shown = Vec::from_iter((0..town.kept.len()).filter(|&at| folding.is_shown[at]));
        let place = |at: usize| shown.binary_search(&at).ok();
        let mut children = vec![Vec::new(); town.kept.len()];
        for &at in &shown[1..] {
            children[town.parents[at].unwrap_or(0)].push(at);
        }
        // Those that have no place in the order stand at the back, where they hide nothing.
        children
            .iter_mut()
            .for_each(|own| own.sort_by_key(|&at| !town.is_stray(at)));
        let plots = town.plan(&children);
        let (own, height) = (
            town.node(0),
            (0.2 * plots[0].size.max_element()).clamp(2.0, 9.0),
        );
        let file = base_name(&own.file);
        let mut figure = Figure {
            title: format!("{}, {file}:{}, of {}", own.name, own.line, whose(view)),
            angles: [0.14, 0.8],
            cut_along: Vec3::X,
            cuts: (TOWER, &["sum(own_s)", "max(count)"]),
            ..Figure::default()
        };
        let most_s = shown
            .iter()
            .map(|&at| town.own_s(at))
            .fold(f64::MIN_POSITIVE, f64::max);
        let mut towers = Vec::new();
        for &at in &shown {
            let (
                node,
                Plot {
                    place: middle,
                    size,
                    tower,
                },
            ) = (town.node(at), plots[at]);
            let on = town.parents[at].and_then(place);
            let is_minor =
                !matches!(node.kind, NodeKind::Loop | NodeKind::Call) && town.own_s(at) == 0.0;
            let own = Node {
                facts: town.facts(TOWER, at, &profile, &folding),
                body: Body::Tower,
                place: middle,
                size: Vec3::new(size.x, height, size.y),
                on,
                weight: (town.own_s(at) / most_s).sqrt() as f32,
                is_quiet: is_minor && shown.len() > COSTLIEST && at > 0,
                fold: folding.entries[at].clone(),
                ..Node::default()
            };
            figure
                .regions
                .extend(key_of(&node.probe).map(|key| (key, figure.nodes.len())));
            let is_call = node.kind == NodeKind::Call;
            if children[at].is_empty() && at > 0 || is_call {
                figure.add(own);
                continue;
            }
            let terrace = figure.add(Node {
                facts: town.facts("regions.terrace", at, &profile, &folding),
                body: Body::Plate,
                size: own.size.with_y(TERRACE),
                weight: if at == 0 { 0.9 } else { 0.0 },
                is_quiet: own.is_quiet || at > 0 && tower.is_some(),
                ..own.clone()
            });
            let size = Vec3::new(1.0, height, 1.0);
            towers.extend(tower.map(|place| Node {
                place,
                size,
                on: Some(terrace),
                ..own
            }));
        }
        figure.nodes.extend(towers);
        let in_turn = children.iter().flat_map(|own| own.windows(2));
        for pair in in_turn
            .filter(|pair| town.node(pair[0]).kind != NodeKind::Arm && !town.is_stray(pair[0]))
        {
            if let (Some(from), Some(to)) = (place(pair[0]), place(pair[1])) {
                add_flow(&mut figure, [from, to], false);
            }
        }
        let of_node = |node| place(town.kept.binary_search(&node).ok()?);
        for jump in graph.edges.iter().filter(|it| it.kind == EdgeKind::Jump) {
            if let (Some(from), Some(to)) = (of_node(jump.from), of_node(jump.to)) {
                add_flow(&mut figure, [from, to], true);
            }
        }
        if town.measure(0).is_none_or(|it| it.count == 0) {
            let why = if own.probed {
                "did not run"
            } else {
                "has no probe"
            };
            figure.notes.push(format!(
                "`{}` {why}, so it has no time of its own here.",
                own.name
            ));
        }
        let is_bare =
            |it: &Construct| !it.probed && matches!(it.kind, NodeKind::Loop | NodeKind::Call);
        if town.own_s(0) >= most_s && graph.nodes.iter().any(is_bare) {
            let note = "Own code includes the loops and calls without probes. To time one, tick it in the source and build again.";
            figure.notes.push(note.to_owned());
        }
        figure
    }

    fn drill(&self, stage: Stage, figure: &Figure, subject: &Subject) -> Option<View> {
        let facts = &figure.nodes.get(figure.find(subject)?)?.facts;
        let own = self.graph.as_ref()?.nodes.first()?;
        let selection = match facts.subject.clone()? {
            Subject::Node { .. } => Subject::Line {
                file: own.file.clone(),
                line: facts.get("line")?.to_real()? as u32,
            },
            other => other,
        };
        let region = key_of(&own.probe).or(stage.view.region);
        Some(View {
            region,
            ..moved_to(stage.view, SceneKind::Source, Some(selection))
        })
    }
}
