//! Makes enums of the lower layers into values of flags, so that those layers need not know `clap`.
//!
//! Such an enum derives `Deserialize` and `JsonSchema`. serde's name of a variant is then its spelling on the command
//! line, and its doc comment is its help. A test checks that no variant lacks one.

use std::sync::LazyLock;

use clap::ValueEnum;
use clap::builder::PossibleValue;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The variants of an enum, in the order of its schema.
struct Variants<T> {
    values: Vec<T>,
    schema: Schema,
}

impl<T: JsonSchema + DeserializeOwned + PartialEq> Variants<T> {
    fn new() -> Self {
        let schema = T::json_schema(&mut Default::default());
        let read = |entry: &Value| T::deserialize(&entry["const"]).expect("each variant has a doc comment and no data");
        let entries = schema.as_value()["oneOf"].as_array().expect("each variant has a doc comment");
        Variants { values: entries.iter().map(read).collect(), schema }
    }

    fn possible_value(&'static self, value: &T) -> Option<PossibleValue> {
        let entry = &self.schema.as_value()["oneOf"][self.values.iter().position(|other| other == value)?];
        Some(PossibleValue::new(entry["const"].as_str()?).help(entry["description"].as_str()?))
    }
}

macro_rules! value_enums {
    ($($name:ty),* $(,)?) => {
        $(const _: () = {
            static VARIANTS: LazyLock<Variants<$name>> = LazyLock::new(Variants::new);

            impl ValueEnum for $name {
                fn value_variants<'a>() -> &'a [Self] {
                    &VARIANTS.values
                }

                fn to_possible_value(&self) -> Option<PossibleValue> {
                    VARIANTS.possible_value(self)
                }
            }
        };)*

        #[test]
        fn every_variant_has_a_name_and_a_help() {
            $(for value in <$name>::value_variants() {
                let possible = value.to_possible_value().unwrap();
                assert_eq!(<$name as ValueEnum>::from_str(possible.get_name(), false).as_ref(), Ok(value));
            })*
        }
    };
}

value_enums! {
    crate::base::engine::Engine,
    crate::base::engine::OnInconsistent,
    crate::learn::Scheme,
    crate::temporal::automata::AutomatonKind,
    crate::pomdp::Enforce,
    crate::pomdp::Solver,
    crate::pomdp::knowledge::KnowledgeUse,
    crate::plan::Criterion,
    crate::plan::Method,
}
