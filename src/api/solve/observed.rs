//! `solve` for partially observable processes. SCAFFOLD

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Enforce {
    #[default]
    Product,
    Cut,
    Beliefs,
    Vectors,
}

/// The policy of a partially observable process. Its text is whole lines, printed after the value and the norms.
#[derive(Clone, Debug, serde::Serialize)]
pub struct ControllerDetails {}

impl std::fmt::Display for ControllerDetails {
    fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
        todo!()
    }
}
