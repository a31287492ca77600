//! `credal learn`. SCAFFOLD

#[derive(Clone, Debug, clap::Args, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LearnOptions {}
impl Default for LearnOptions {
    fn default() -> Self {
        super::defaults()
    }
}
#[derive(serde::Serialize)]
pub struct LearnScaffold;
impl std::fmt::Display for LearnScaffold {
    fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
        todo!()
    }
}
impl super::Outcome for LearnScaffold {}
impl super::Program {
    pub fn learn(&self, _: &LearnOptions) -> crate::Result<LearnScaffold> {
        todo!()
    }
}
