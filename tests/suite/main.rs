//! Tests through the public interface and the command line, in one binary so that it links once.

mod ask;
mod asp;
mod combinations;
mod docs;
mod factored;
mod guarantees;
mod inference;
mod invariance;
mod learn;
mod limits;
mod model;
mod networks;
mod norms;
mod numerics;
mod plan;
mod policy_files;
mod pomdp;
mod prolog;
mod query;
mod rddl;
mod report;
mod reuse;
mod snapshots;
mod support;
mod temporal;
mod widen;
