//! `credal reach`. SCAFFOLD

#[derive(Clone, Debug, clap::Args, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReachOptions {}
impl Default for ReachOptions {
    fn default() -> Self {
        super::defaults()
    }
}
#[derive(serde::Serialize)]
pub struct ReachScaffold;
impl std::fmt::Display for ReachScaffold {
    fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
        todo!()
    }
}
impl super::Outcome for ReachScaffold {}
impl super::Program {
    pub fn reach(&self, _: &ReachOptions) -> crate::Result<ReachScaffold> {
        todo!()
    }
}
