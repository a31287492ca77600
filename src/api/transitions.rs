//! `credal transitions`. SCAFFOLD

#[derive(Clone, Debug, clap::Args, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TransitionsOptions {}
impl Default for TransitionsOptions {
    fn default() -> Self {
        super::defaults()
    }
}
#[derive(serde::Serialize)]
pub struct TransitionsScaffold;
impl std::fmt::Display for TransitionsScaffold {
    fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
        todo!()
    }
}
impl super::Outcome for TransitionsScaffold {}
impl super::Program {
    pub fn transitions(&self, _: &TransitionsOptions) -> crate::Result<TransitionsScaffold> {
        todo!()
    }
}
