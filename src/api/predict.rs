//! `credal predict`. SCAFFOLD

#[derive(Clone, Debug, clap::Args, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PredictOptions {}
impl Default for PredictOptions {
    fn default() -> Self {
        super::defaults()
    }
}
#[derive(serde::Serialize)]
pub struct PredictScaffold;
impl std::fmt::Display for PredictScaffold {
    fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
        todo!()
    }
}
impl super::Outcome for PredictScaffold {}
impl super::Program {
    pub fn predict(&self, _: &PredictOptions) -> crate::Result<PredictScaffold> {
        todo!()
    }
}
