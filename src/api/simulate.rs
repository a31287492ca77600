//! `credal simulate`. SCAFFOLD

#[derive(Clone, Debug, clap::Args, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SimulateOptions {}
impl Default for SimulateOptions {
    fn default() -> Self {
        super::defaults()
    }
}
#[derive(serde::Serialize)]
pub struct SimulateScaffold;
impl std::fmt::Display for SimulateScaffold {
    fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
        todo!()
    }
}
impl super::Outcome for SimulateScaffold {}
impl super::Program {
    pub fn simulate(&self, _: &SimulateOptions) -> crate::Result<SimulateScaffold> {
        todo!()
    }
}
