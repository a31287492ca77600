//! `credal check`. SCAFFOLD

#[derive(Clone, Debug, clap::Args, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CheckOptions {}
impl Default for CheckOptions {
    fn default() -> Self {
        super::defaults()
    }
}
#[derive(serde::Serialize)]
pub struct CheckScaffold;
impl std::fmt::Display for CheckScaffold {
    fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
        todo!()
    }
}
impl super::Outcome for CheckScaffold {}
impl super::Program {
    pub fn check(&self, _: &CheckOptions) -> crate::Result<CheckScaffold> {
        todo!()
    }
}
