//! `credal holds`. SCAFFOLD

#[derive(Clone, Debug, clap::Args, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HoldsOptions {}
impl Default for HoldsOptions {
    fn default() -> Self {
        super::defaults()
    }
}
#[derive(serde::Serialize)]
pub struct HoldsScaffold;
impl std::fmt::Display for HoldsScaffold {
    fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
        todo!()
    }
}
impl super::Outcome for HoldsScaffold {}
impl super::Program {
    pub fn holds(&self, _: &str, _: &HoldsOptions) -> crate::Result<HoldsScaffold> {
        todo!()
    }
}
