//! `credal belief`. SCAFFOLD

#[derive(Clone, Debug, clap::Args, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BeliefOptions {}
impl Default for BeliefOptions {
    fn default() -> Self {
        super::defaults()
    }
}
#[derive(serde::Serialize)]
pub struct BeliefScaffold;
impl std::fmt::Display for BeliefScaffold {
    fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
        todo!()
    }
}
impl super::Outcome for BeliefScaffold {}
impl super::Program {
    pub fn belief(&self, _: &BeliefOptions) -> crate::Result<BeliefScaffold> {
        todo!()
    }
}
