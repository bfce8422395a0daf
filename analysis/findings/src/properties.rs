//! Properties, and the files that define them.

use std::sync::{Arc, LazyLock};

use pilothouse_analysis::control::table::{self, Entry, Table};
use pilothouse_analysis::measure::{Problem, Source, Text};
use pilothouse_expression::{Error, Expression, Input, Value};
use pilothouse_sensors::live::SensorKind;

use crate::metrics::Metric;

pub const BUILT_IN: &str = include_str!("built_in.toml");
const MOST_PROPERTIES: usize = 200;
const KEYS: [&str; 9] = [
    "title",
    "condition",
    "severity",
    "confidence",
    "inclusive",
    "part_of",
    "sensors",
    "says",
    "advice",
];

/// What an expression can read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Variable {
    Metric(Metric),
    Counter(String),
    Cpu,
    Total,
    Ranks,
    Processors,
    Scale,
    Traced,
    Name,
    Kind,
    Procedure,
    File,
}

const OTHER_VARIABLES: [(&str, Variable); 10] = [
    ("cpu_s", Variable::Cpu),
    ("total_s", Variable::Total),
    ("ranks", Variable::Ranks),
    ("processors", Variable::Processors),
    ("scale", Variable::Scale),
    ("traced", Variable::Traced),
    ("name", Variable::Name),
    ("kind", Variable::Kind),
    ("procedure", Variable::Procedure),
    ("file", Variable::File),
];

#[derive(Clone, Debug)]
pub(crate) struct Formula {
    expression: Expression,
    pub variables: Vec<Variable>,
    source: Arc<Source>,
    start: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Property {
    pub name: String,
    pub title: String,
    pub condition: Formula,
    pub severity: Formula,
    pub confidence: Option<Formula>,
    /// A region's figures include those of the regions in it.
    pub inclusive: bool,
    /// Earlier properties that count the same time.
    pub part_of: Vec<String>,
    /// What a live analysis switches on where it holds.
    pub sensors: Vec<SensorKind>,
    pub says: String,
    pub advice: String,
    pub is_built_in: bool,
}

/// In the order in which they are searched for.
#[derive(Clone, Debug)]
pub struct Properties(pub(crate) Vec<Property>);

impl Default for Properties {
    /// The built-in ones.
    fn default() -> Self {
        static PARSED: LazyLock<Properties> = LazyLock::new(|| {
            let mut properties = Properties(Vec::new());
            let added = properties.add("the built-in properties", BUILT_IN.as_bytes());
            added.expect("the built-in properties are valid, as every test of this crate shows");
            properties.0.iter_mut().for_each(|it| it.is_built_in = true);
            properties
        });
        PARSED.clone()
    }
}

impl Properties {
    /// Adds those of a user's file. Each replaces a known one of the same name.
    pub fn add(&mut self, file: &str, bytes: &[u8]) -> Result<(), Problem> {
        let source = Arc::new(Source::new(file, bytes)?);
        let mut all = self.0.clone();
        read(&source, &mut all).map_err(|error| source.problem(error))?;
        self.0 = all;
        Ok(())
    }
}

fn read(source: &Arc<Source>, all: &mut Vec<Property>) -> Result<(), Error> {
    let text = source.whole().text;
    let root = table::parse(text)?;
    let entries = Table::root(&root, text).entries();
    if entries.is_empty() {
        let error = Error::new(0..0, "the file defines no property");
        return Err(
            error.with_fix("`pilothouse analyze --print-properties` shows how one is written")
        );
    }
    for entry in entries {
        let name = entry.key.text.to_ascii_lowercase();
        if name.is_empty()
            || !name
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || it == '_')
        {
            let error = entry
                .key
                .error("a property's name has only letters, digits and `_`");
            return Err(error.with_fix("write it as in [slow_halo], and give it a `title`"));
        }
        let at = all
            .iter()
            .position(|it| it.name == name)
            .unwrap_or(all.len());
        if at == MOST_PROPERTIES {
            return Err(entry
                .key
                .error(format!("there are more than {MOST_PROPERTIES} properties")));
        }
        let table = entry
            .table()
            .map_err(|it| it.with_fix("start each property with its name, as in [slow_halo]"))?;
        let property = Property::read(name, &table, source, &all[..at])?;
        all.splice(at..all.len().min(at + 1), [property]);
    }
    Ok(())
}

impl Property {
    fn read(
        name: String,
        table: &Table,
        source: &Arc<Source>,
        earlier: &[Self],
    ) -> Result<Self, Error> {
        table.allow(&[&KEYS])?;
        let text = |key| {
            table
                .get(key)
                .map(|it| Ok::<_, Error>(it.text()?.text.to_owned()))
                .transpose()
        };
        let list = |key| -> Result<Vec<Text>, Error> {
            let items = table.get(key).map(|it| it.items()).unwrap_or_default();
            items.iter().map(Entry::text).collect()
        };
        let number = |entry: Entry| {
            Formula::read(entry.expression()?, source, |it, all| {
                it.real(all).map(drop)
            })
        };
        let condition = table.required("condition", "\"mpi_s > 0.5 * time_s\"")?;
        let whole = |it: Text| match earlier.iter().find(|known| it.is(&known.name)) {
            Some(known) => Ok(known.name.clone()),
            None => {
                let known = earlier.iter().map(|known| known.name.as_str());
                Err(Error::unknown("earlier property", it.text, it.at(), known))
            }
        };
        let sensor = |it: Text| {
            let kinds = [SensorKind::Tracing, SensorKind::Hardware];
            let unknown =
                || Error::unknown("sensor", it.text, it.at(), kinds.map(SensorKind::word));
            kinds
                .into_iter()
                .find(|kind| it.is(kind.word()))
                .ok_or_else(unknown)
        };
        let inclusive = match table.get("inclusive") {
            Some(entry) => match entry.setting() {
                Ok(Value::Logical(inclusive)) => inclusive,
                _ => return Err(entry.wrong("true or false")),
            },
            None => true,
        };
        Ok(Self {
            title: text("title")?.unwrap_or_else(|| name.replace('_', " ")),
            condition: Formula::read(condition.expression()?, source, |it, all| {
                it.holds(all).map(drop)
            })?,
            severity: number(table.required("severity", "\"mpi_s / total_s\"")?)?,
            confidence: table.get("confidence").map(number).transpose()?,
            inclusive,
            part_of: list("part_of")?
                .into_iter()
                .map(whole)
                .collect::<Result<_, _>>()?,
            sensors: list("sensors")?
                .into_iter()
                .map(sensor)
                .collect::<Result<_, _>>()?,
            says: text("says")?.unwrap_or_else(|| "in {region}".into()),
            advice: text("advice")?.unwrap_or_default(),
            is_built_in: false,
            name,
        })
    }

    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        let formulas = [&self.severity, &self.condition]
            .into_iter()
            .chain(&self.confidence);
        formulas.flat_map(|formula| &formula.variables)
    }

    /// The metric that its severity is made of, which tells who loses the time and who is to blame.
    pub fn lead(&self) -> Metric {
        let metric = self.severity.variables.iter().find_map(|it| match it {
            Variable::Metric(metric) => Some(*metric),
            _ => None,
        });
        metric.unwrap_or(Metric::Time)
    }
}

impl Formula {
    /// `trial` evaluates it once, so that a mistake shows before a long trace is read.
    fn read(
        text: Text,
        source: &Arc<Source>,
        trial: fn(&Expression, &[Value]) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let read = || {
            let expression = Expression::open(text.text, &["counter"])?;
            let variables = expression.inputs().iter().map(variable);
            let variables = variables.collect::<Result<Vec<_>, _>>()?;
            let example = |variable: &Variable| match variable {
                Variable::Name | Variable::Kind | Variable::Procedure | Variable::File => "".into(),
                Variable::Traced => true.into(),
                _ => Value::Real(1.0),
            };
            trial(&expression, &Vec::from_iter(variables.iter().map(example)))?;
            Ok(Self {
                expression,
                variables,
                source: source.clone(),
                start: text.start,
            })
        };
        read().map_err(|error: Error| error.moved(text.start))
    }

    pub fn holds(&self, values: &[Value]) -> Result<bool, Problem> {
        self.expression.holds(values).map_err(|it| self.problem(it))
    }

    pub fn real(&self, values: &[Value]) -> Result<f64, Problem> {
        self.expression.real(values).map_err(|it| self.problem(it))
    }

    fn problem(&self, error: Error) -> Problem {
        self.source.problem(error.moved(self.start))
    }
}

fn variable(input: &Input) -> Result<Variable, Error> {
    match input.arguments.as_deref() {
        Some([name]) if name.key.is_none() => return Ok(Variable::Counter(name.unquoted().into())),
        Some(_) => {
            let error = Error::new(input.at.clone(), "`counter` takes one name");
            return Err(error.with_fix("write it as in counter(\"page-faults\")"));
        }
        None => {}
    }
    let metrics = Metric::NAMES
        .iter()
        .copied()
        .zip(Metric::ALL.iter().copied().map(Variable::Metric));
    let known: Vec<_> = metrics.chain(OTHER_VARIABLES).collect();
    let found = known
        .iter()
        .find(|it| it.0.eq_ignore_ascii_case(&input.name));
    let unknown = || {
        Error::unknown(
            "name",
            &input.name,
            input.at.clone(),
            known.iter().map(|it| it.0),
        )
    };
    found.map(|it| it.1.clone()).ok_or_else(unknown)
}
