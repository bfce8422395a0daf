//! The directives that say how a study is built, run and measured.

mod defaults;
mod sites;
mod strategy;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use glob::Pattern;
use pilothouse_directives::{Error, Setting, Study};
use pilothouse_expression::unquoted;
use pilothouse_plan::{RULES_FILE, Rules, nearest};
use pilothouse_sensors::counters::Choice;
use serde::{Deserialize, Serialize};

use crate::outputs::{Output, first_word};
use crate::template::Template;
pub use sites::{Scheduler, Site};
pub use strategy::{Aim, Strategy};

/// Each word, an example of what follows it, and whether it may be given several times.
const WORDS: [(&str, &str, bool); 19] = [
    ("application", "solver", false),
    ("build", "make -j4", false),
    ("build-time-limit", "20m", false),
    ("hunt", "4", false),
    ("ignore", "*.png notes", true),
    ("jobs", "4", false),
    ("metrics", "page-faults, waits", true),
    ("mode", "trace", false),
    ("output", "error after \"L2 norm\"", true),
    ("regions", "solve, halo_*", true),
    ("repeat", "3", false),
    ("repository", "postgresql://db.example.org/results", false),
    ("retries", "2", false),
    ("run", "mpirun -n {NP} ./solver", false),
    ("scheduler", "slurm --ntasks={NP}", true),
    ("search", "minimize time_s budget=20", false),
    ("share", "meshes/*", true),
    ("site", "big host=login.example.org", true),
    ("time-limit", "10m", false),
];

/// What every run measures, by the words that `metrics` takes for it.
const ALWAYS_MEASURED: [&str; 7] = [
    "time",
    "count",
    "bytes",
    "messages",
    "memory",
    "efficiency",
    "overheads",
];

/// What is wrong, and its fix.
type Mistake = (String, String);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Summary,
    Trace,
    /// The bare commands: only their time and their outputs.
    Off,
}

impl Mode {
    pub fn word(self) -> &'static str {
        match self {
            Self::Summary => "summary",
            Self::Trace => "trace",
            Self::Off => "off",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub application: Option<String>,
    pub build: Option<Template>,
    /// `None` if no directive gives it, and no file suggests it.
    pub run: Option<Template>,
    pub repeats: u32,
    pub retries: u32,
    pub time_limit: Option<Duration>,
    pub build_time_limit: Option<Duration>,
    /// How many experiments run or are queued at once, at each site.
    pub jobs: Option<usize>,
    pub mode: Mode,
    /// Whether the build is left without probes.
    pub is_plain: bool,
    /// Lines of a rules file.
    pub rules: Vec<String>,
    pub counters: Vec<String>,
    pub outputs: Vec<Output>,
    /// The first is the default.
    pub schedulers: Vec<Scheduler>,
    pub sites: Vec<Site>,
    pub repository: Option<String>,
    pub strategy: Strategy,
    pub shared: Vec<Pattern>,
    pub ignored: Vec<Pattern>,
}

impl Settings {
    pub fn read(study: &Study) -> Result<Self, Error> {
        let names: Vec<_> = study.parameters.iter().map(|it| &*it.name).collect();
        let mut settings = Self {
            repeats: 1,
            build: defaults::build(study),
            run: defaults::run(study),
            ..Self::default()
        };
        let mut seen = BTreeMap::new();
        let mut in_order: Vec<&Setting> = study.settings.iter().collect();
        // A site names a scheduler, which may stand in any file.
        in_order.sort_by_key(|it| it.word.eq_ignore_ascii_case("site"));
        for setting in in_order {
            let wrong = |(problem, fix): Mistake| Error::at(&setting.place, problem, fix);
            let (word, example, may_repeat) = known(&setting.word).map_err(wrong)?;
            let text = setting.text.trim();
            if text.is_empty() && word != "hunt" {
                let fix = format!("write, for example, `{word} {example}`");
                return Err(wrong((format!("`{word}` lacks its value"), fix)));
            }
            if let Some(first) = seen.insert(word, &setting.place).filter(|_| !may_repeat) {
                let fix = format!("keep this one, or the one at {first}");
                return Err(wrong((format!("`{word}` is given twice"), fix)));
            }
            settings.take(word, text, &names).map_err(wrong)?;
        }
        if let Some(place) = seen.get("search").or(seen.get("hunt")) {
            let checked = settings.strategy.check(&settings);
            checked.map_err(|(problem, fix)| Error::at(place, problem, fix))?;
        }
        Ok(settings)
    }

    fn take(&mut self, word: &str, text: &str, names: &[&str]) -> Result<(), Mistake> {
        let lower = text.to_lowercase();
        match word {
            "application" => self.application = Some(unquoted(text).to_owned()),
            "build" if lower == "none" => self.build = None,
            "build" => self.build = Some(command(text, names)?),
            "run" => self.run = Some(command(text, names)?),
            "repeat" => self.repeats = whole(text, 1, 10_000)?,
            "retries" => self.retries = whole(text, 0, 100)?,
            "jobs" => self.jobs = Some(whole(text, 1, 10_000)? as usize),
            "time-limit" => self.time_limit = Some(time(text)?),
            "build-time-limit" => self.build_time_limit = Some(time(text)?),
            "repository" => self.repository = Some(unquoted(text).to_owned()),
            "share" => self.shared.extend(patterns(text)?),
            "ignore" => self.ignored.extend(patterns(text)?),
            "regions" if lower == "none" => self.is_plain = true,
            "regions" => self.take_regions(text)?,
            "metrics" => self.take_metrics(text)?,
            "mode" => {
                let modes = [Mode::Summary, Mode::Trace, Mode::Off];
                let mode = modes.into_iter().find(|it| it.word() == lower);
                let fix = "write `summary`, `trace` or `off`";
                self.mode = mode.ok_or_else(|| (format!("unknown mode `{text}`"), fix.into()))?;
            }
            "output" => {
                let output = Output::parse(text)?;
                let taken = self.outputs.iter().map(|it| &*it.name);
                unique(&output.name, taken.chain(names.iter().copied()))?;
                self.outputs.push(output);
            }
            "scheduler" => {
                let scheduler = Scheduler::parse(text, names)?;
                unique(
                    scheduler.name(),
                    self.schedulers.iter().map(Scheduler::name),
                )?;
                self.schedulers.push(scheduler);
            }
            "site" => {
                let site = Site::parse(text, self, names)?;
                unique(&site.name, self.sites.iter().map(|it| &*it.name))?;
                self.sites.push(site);
            }
            _ if self.strategy != Strategy::Grid => {
                let problem = "a study cannot both search and hunt";
                return Err((problem.into(), "keep one of the two".into()));
            }
            "hunt" => self.strategy = Strategy::parse_hunt(text)?,
            _ => self.strategy = Strategy::parse_search(text)?,
        }
        Ok(())
    }

    fn take_regions(&mut self, text: &str) -> Result<(), Mistake> {
        let (first, rest) = first_word(text);
        let rule = match (&*first.to_lowercase(), rest) {
            (select @ ("auto" | "all"), "") => format!("select {select}"),
            ("include" | "exclude", _) => text.to_owned(),
            _ => {
                if !self.rules.iter().any(|it| it == "exclude all") {
                    self.rules.insert(0, "exclude all".into());
                }
                format!("include in={}", list(text).collect::<Vec<_>>().join(","))
            }
        };
        let parsed = Rules::parse(rule.as_bytes(), &Path::new("/").join(RULES_FILE));
        if let Some(mistake) = parsed.err().into_iter().flatten().next() {
            return Err((mistake.message, mistake.fix));
        }
        self.rules.push(rule);
        Ok(())
    }

    fn take_metrics(&mut self, text: &str) -> Result<(), Mistake> {
        for name in list(text) {
            match &*name.to_lowercase() {
                "waits" => self.mode = Mode::Trace,
                name if ALWAYS_MEASURED.contains(&name) => {}
                _ => self.counters.push(name.to_owned()),
            }
        }
        let fix = || {
            format!(
                "a metric is a counter, waits, {}",
                ALWAYS_MEASURED.join(", ")
            )
        };
        let choice = self.counters.join(",").parse::<Choice>();
        choice.map(drop).map_err(|error| (error.to_string(), fix()))
    }
}

fn known(word: &str) -> Result<(&'static str, &'static str, bool), Mistake> {
    let spelled = word.to_lowercase().replace('_', "-");
    let spelled = match &*spelled {
        "repeats" => "repeat",
        "timeout" => "time-limit",
        "retry" => "retries",
        other => other,
    };
    let all = || WORDS.into_iter();
    all().find(|it| it.0 == spelled).ok_or_else(|| {
        let sets = ["substitute", "assign", "constraint", "begin", "end"];
        let words: Vec<_> = sets.into_iter().chain(all().map(|it| it.0)).collect();
        let fix = match nearest(spelled, words.iter().copied()) {
            Some(meant) => format!("write `{meant}`"),
            None => format!("the directives are {}", words.join(", ")),
        };
        (format!("unknown directive `{word}`"), fix)
    })
}

fn command(text: &str, names: &[&str]) -> Result<Template, Mistake> {
    let template = Template::parse(text, names)?;
    let is_bare = |word: &&str| names.contains(word) && !template.uses(word);
    match text.split_whitespace().skip(1).find(is_bare) {
        Some(name) => Err((
            format!("`{name}` would be passed as it stands, and not its value"),
            format!("write {{{name}}} for the value, or '{name}' for the word itself"),
        )),
        None => Ok(template),
    }
}

fn unique<'a>(name: &str, mut taken: impl Iterator<Item = &'a str>) -> Result<(), Mistake> {
    match taken.any(|it| it == name) {
        true => Err((
            format!("the name `{name}` is taken"),
            "choose another".into(),
        )),
        false => Ok(()),
    }
}

fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', ' ', '\t']).filter(|it| !it.is_empty())
}

fn words(text: &str) -> Result<Vec<String>, Mistake> {
    shlex::split(text).ok_or_else(|| ("a quote is not closed".into(), "close it".into()))
}

fn patterns(text: &str) -> Result<Vec<Pattern>, Mistake> {
    let pattern = |word: &String| {
        let path = word.trim_start_matches("./").trim_end_matches(['/', ',']);
        Pattern::new(path).map_err(|error| {
            let fix = "patterns take `*`, `?` and `[abc]`";
            (format!("`{word}` is no pattern: {}", error.msg), fix.into())
        })
    };
    words(text)?.iter().map(pattern).collect()
}

fn whole(text: &str, least: u32, most: u32) -> Result<u32, Mistake> {
    let number = text.parse().ok().filter(|it| (least..=most).contains(it));
    let fix = || format!("give a whole number from {least} to {most}");
    number.ok_or_else(|| (format!("`{text}` is not allowed here"), fix()))
}

fn time(text: &str) -> Result<Duration, Mistake> {
    duration(text).map_err(|fix| (format!("`{text}` is no length of time"), fix.into()))
}

/// Reads `90`, `1.5s`, `10 min`, `2h` or `1:30:00`. The error says what to write.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let text = text.trim().to_lowercase();
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = match &text[number.len()..] {
        "ms" => Some(1e-3),
        "" | "s" | "sec" | "second" | "seconds" => Some(1.0),
        "m" | "min" | "minute" | "minutes" => Some(60.0),
        "h" | "hour" | "hours" => Some(3600.0),
        "d" | "day" | "days" => Some(86_400.0),
        _ => None,
    };
    let add = |sum: f64, part: &str| {
        let part = part.trim().parse::<f64>().ok().filter(|it| *it >= 0.0)?;
        Some(60.0 * sum + part)
    };
    let amount = number.splitn(3, ':').try_fold(0.0, add);
    let seconds = amount.zip(unit).map(|(amount, unit)| amount * unit);
    let seconds = seconds.filter(|it| (1e-3..=366.0 * 86_400.0).contains(it));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("give a time of up to a year, such as 30s, 10m, 2h or 1:30:00")
}
