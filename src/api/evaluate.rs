//! `credal evaluate`. SCAFFOLD

#[derive(Clone, Debug, clap::Args, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EvaluateOptions {}
impl Default for EvaluateOptions {
    fn default() -> Self {
        super::defaults()
    }
}
#[derive(serde::Serialize)]
pub struct EvaluateScaffold;
impl std::fmt::Display for EvaluateScaffold {
    fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
        todo!()
    }
}
impl super::Outcome for EvaluateScaffold {}
impl super::Program {
    pub fn evaluate(&self, _: &EvaluateOptions) -> crate::Result<EvaluateScaffold> {
        todo!()
    }
}
