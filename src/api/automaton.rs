//! `credal automaton`. SCAFFOLD

#[derive(Clone, Debug, clap::Args, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AutomatonOptions {}
impl Default for AutomatonOptions {
    fn default() -> Self {
        super::defaults()
    }
}
#[derive(serde::Serialize)]
pub struct AutomatonScaffold;
impl std::fmt::Display for AutomatonScaffold {
    fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
        todo!()
    }
}
impl super::Outcome for AutomatonScaffold {}
pub fn automaton(_: &AutomatonOptions, _: std::sync::Arc<dyn crate::Watcher>) -> crate::Result<AutomatonScaffold> {
    todo!()
}
