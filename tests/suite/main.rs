//! Tests through the public interface and the command line, in one binary so that it links once.

mod asp;
mod factored;
mod inference;
mod learn;
mod limits;
mod model;
mod norms;
mod plan;
mod pomdp;
mod prolog;
mod query;
mod snapshots;
mod support;
mod temporal;
mod report;
