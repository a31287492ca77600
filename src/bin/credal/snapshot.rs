//! `credal test`. SCAFFOLD

#[derive(clap::Args)]
pub struct TestOptions {}

pub fn test(
    _: &TestOptions,
    _: bool,
    _: std::sync::Arc<dyn credal::Watcher>,
) -> credal::Result<crate::command::Output> {
    todo!()
}
