//! The differences between a stored run and a new one.

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::Value;

use super::run::{Record, Run, agree};

/// The most differences that are listed for one run.
const MOST: usize = 20;
/// The fields that name an element of a list, so that it is compared with its namesake wherever that stands.
const KEYS: [&str; 5] = ["query", "given", "state", "memory", "name"];

pub struct Differences {
    pub found: Vec<String>,
    /// Whether the new run has a field that the stored one lacks. That is no difference, since releases add fields.
    pub has_new_fields: bool,
}

pub fn differences(run: &Run, stored: &Record, new: &Record) -> Differences {
    if (stored.status, &stored.error) != (new.status, &new.error) {
        let outcome = |record: &Record| match &record.error {
            Some(error) => format!("exit status {}: {error}", record.status),
            None => "an answer".to_owned(),
        };
        let found = vec![format!("was {}", outcome(stored)), format!("now {}", outcome(new))];
        return Differences { found, has_new_fields: false };
    }
    let errors = [stored, new].iter().filter_map(|record| record.result["error"].as_f64()).sum();
    let mut comparison =
        Comparison { run, tolerance: run.tolerance.max(errors), found: Vec::new(), has_new_fields: false };
    comparison.values("", &stored.result, &new.result);
    if comparison.found.len() > MOST {
        comparison.found[MOST] = "and more".to_owned();
    }
    Differences { found: comparison.found, has_new_fields: comparison.has_new_fields }
}

/// Whether a field tells only how tightly a solver enclosed its answer.
fn is_guarantee(object: &Value, field: &str) -> bool {
    field == "error" || matches!(field, "lower" | "upper") && object["value"].is_number() && object["error"].is_number()
}

struct Comparison<'a> {
    run: &'a Run,
    /// How far apart two right answers can be: twice `--epsilon`, or more where the runs state larger errors.
    tolerance: f64,
    found: Vec<String>,
    has_new_fields: bool,
}

impl Comparison<'_> {
    fn values(&mut self, path: &str, stored: &Value, new: &Value) {
        match (stored, new) {
            _ if self.found.len() > MOST || stored == new => {}
            (Value::Object(before), Value::Object(after)) => {
                self.has_new_fields |= after.keys().any(|field| !before.contains_key(field));
                for field in before.keys().filter(|field| !is_guarantee(stored, field)) {
                    if !(field == "action" && path.starts_with(".policy[") && self.is_tie(stored, new)) {
                        self.values(&format!("{path}.{field}"), &stored[field], &new[field]);
                    }
                }
            }
            (Value::Array(before), Value::Array(after)) if !before.iter().chain(after).all(Value::is_string) => {
                // A key that is newer than the snapshot names nothing in it.
                let keys =
                    KEYS.iter().filter(|&key| before.is_empty() || before.iter().any(|one| one.get(key).is_some()));
                let keys = keys.copied().collect_vec();
                let (before, after) = (named(before, &keys), named(after, &keys));
                for name in before.keys().chain(after.keys()).unique() {
                    let [stored, new] = [&before, &after].map(|list| list.get(name).copied().unwrap_or(&Value::Null));
                    self.values(&format!("{path}[{name}]"), stored, new);
                }
            }
            // Whole numbers are counts, which no tolerance covers.
            _ if new.is_f64()
                && stored.as_f64().zip(new.as_f64()).is_some_and(|(a, b)| agree(a, b, self.tolerance)) => {}
            _ => {
                self.found.push(format!("{}: was {}, now {}", path.trim_start_matches('.'), brief(stored), brief(new)))
            }
        }
    }

    /// Equal values do not show a tie: the stored action may have lost what another has gained.
    fn is_tie(&self, stored: &Value, new: &Value) -> bool {
        let atoms = ["state", "memory"].into_iter().filter_map(|field| new[field].as_array()).flatten();
        stored["action"] != new["action"]
            && self.run.is_tied(&atoms.filter_map(Value::as_str).join(","), &stored["action"])
    }
}

/// The elements of a list by their names, or by their positions if the names do not tell them apart.
fn named<'a>(list: &'a [Value], keys: &[&str]) -> IndexMap<String, &'a Value> {
    let name =
        |element: &Value| keys.iter().map(|key| &element[key]).filter(|key| !key.is_null()).map(brief).join(" | ");
    let by_name: IndexMap<_, _> = list.iter().map(|element| (name(element), element)).collect();
    if by_name.len() == list.len() && !by_name.contains_key("") {
        return by_name;
    }
    list.iter().enumerate().map(|(position, element)| (position.to_string(), element)).collect()
}

fn brief(value: &Value) -> String {
    match value {
        Value::Null => "absent".to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(atoms) if atoms.iter().all(Value::is_string) => {
            format!("{{{}}}", atoms.iter().map(brief).join(", "))
        }
        Value::Array(items) => format!("a list of {}", items.len()),
        Value::Object(_) => "present".to_owned(),
        _ => value.to_string(),
    }
}
