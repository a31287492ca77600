//! Where a fixed sequence of actions leads. A run that ends stays in its terminal state.

mod dense;
mod layers;

pub use dense::dense_distribution;
pub use layers::Layers;
