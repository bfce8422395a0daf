//! `predict`, on runs and on repositories. Times come from made-up runs, since load would spoil
//! those of real ones. The accuracy of fits is tested with the fitting itself.

mod commands;
mod real;

use pilothouse_tests::json;
use serde_json::Value;

fn region<'a>(prediction: &'a Value, name: &str) -> &'a Value {
    let mut regions = prediction["regions"].as_array().unwrap().iter();
    let found = regions.find(|it| it["name"] == name && it["kind"] != "call");
    found.unwrap_or_else(|| panic!("no `{name}` in {prediction:#}"))
}
