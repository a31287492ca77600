//! `credal export`. SCAFFOLD

#[derive(Clone, Debug, clap::Args, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExportOptions {}
impl Default for ExportOptions {
    fn default() -> Self {
        super::defaults()
    }
}
#[derive(serde::Serialize)]
pub struct ExportScaffold;
impl std::fmt::Display for ExportScaffold {
    fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
        todo!()
    }
}
impl super::Outcome for ExportScaffold {}
impl super::Program {
    pub fn export(&self, _: &ExportOptions) -> crate::Result<ExportScaffold> {
        todo!()
    }
}
