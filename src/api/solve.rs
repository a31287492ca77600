//! `credal solve`. SCAFFOLD

#[derive(Clone, Debug, clap::Args, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SolveOptions {}
impl Default for SolveOptions {
    fn default() -> Self {
        super::defaults()
    }
}
#[derive(serde::Serialize)]
pub struct SolveScaffold;
impl std::fmt::Display for SolveScaffold {
    fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
        todo!()
    }
}
impl super::Outcome for SolveScaffold {}
impl super::Program {
    pub fn solve(&self, _: &SolveOptions) -> crate::Result<SolveScaffold> {
        todo!()
    }
}
