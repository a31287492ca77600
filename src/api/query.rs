//! `credal query`. SCAFFOLD

#[derive(Clone, Debug, clap::Args, serde::Serialize, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QueryOptions {}
impl Default for QueryOptions {
    fn default() -> Self {
        super::defaults()
    }
}
#[derive(serde::Serialize)]
pub struct QueryScaffold;
impl std::fmt::Display for QueryScaffold {
    fn fmt(&self, _: &mut std::fmt::Formatter) -> std::fmt::Result {
        todo!()
    }
}
impl super::Outcome for QueryScaffold {}
impl super::Program {
    pub fn query(&self, _: &QueryOptions) -> crate::Result<QueryScaffold> {
        todo!()
    }
}
