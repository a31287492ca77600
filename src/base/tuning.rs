//! The tuning options of inference, in one table. None of them changes an answer, only the work that it takes.
//!
//! *Work* is a count that stands for time and is the same on every machine: one unit is about a pair of rows in a
//! join. Each option has its real value, and a small one with which tiny test programs reach every path.

macro_rules! options {
    ($($(#[$doc:meta])* $name:ident: $kind:ty = $default:expr, $small:expr;)*) => {
        #[derive(Clone, Copy, Debug)]
        pub struct Tuning {
            $($(#[$doc])* pub $name: $kind,)*
        }

        impl Tuning {
            pub const DEFAULT: &Tuning = &Tuning { $($name: $default,)* };
            #[cfg(test)]
            pub const SMALL: &Tuning = &Tuning { $($name: $small,)* };
        }
    };
}

options! {
    // Analysis.
    /// How often substitution revisits the rules of one cyclic component.
    substitution_rounds: usize = 8, 2;

    // `--engine auto` compiles until listing the total choices would have been quicker.
    /// The work that compilation always gets, and that which it gets for each rule.
    least_work: u64 = 200_000, 200;
    least_work_per_rule: u64 = 200, 2;
    /// The work that one call of clingo takes, and that which it takes for each rule.
    clingo_work: u64 = 500, 5;
    clingo_work_per_rule: u64 = 2, 0;

    // The partition of the queries.
    /// The work, for each rule, within which all queries are compiled together without a comparison.
    joint_work_per_rule: u64 = 400, 30;
    /// The work, for each atom, that any compilation takes to start.
    startup_work_per_atom: u64 = 10, 10;
    /// With more queries than this, two are compiled alone to estimate the work of all.
    most_unsampled_queries: usize = 4, 2;

    // The portfolio.
    /// Whether bottom-up compilation takes part.
    bottom_up: bool = true, true;
    /// The work, for each unit of the program's size, that bottom-up compilation gets before any elimination is planned.
    linear_work: u64 = 6, 0;
    /// The work, for each factor, that the first min-fill order gets alone.
    head_start: u64 = 200, 2;
    /// The work, for each factor, that it takes to find one elimination order.
    planning_work: u64 = 400, 4;
    /// The share of a round that goes to further min-fill orders, and the most seeds that are tried.
    planning_share: f64 = 0.125, 0.5;
    most_seeds: u64 = 256, 8;
    /// A new order replaces the running one if its cost is below this share of what that has left.
    restart_below: f64 = 0.7, 1.0;
    /// No seed brings an order of this cost within reach, so the search for one gets a smaller share.
    hopeless_cost: f64 = 1e15, 1e3;
    hopeless_planning_share: f64 = 1.0 / 128.0, 0.25;
    /// An elimination whose largest table has more bits of columns than this gets the least share of a round.
    reachable_bits: f64 = 30.0, 4.0;
    /// The least share of a round that a member gets.
    least_share: f64 = 0.125, 0.125;
    /// The work that one step in a large diagram takes.
    diagram_step_work: f64 = 4.0, 4.0;
    /// Bottom-up compilation pauses while an elimination would end within this many times its last round's progress.
    near_end: f64 = 6.0, 6.0;
    /// Members that together hold fewer bytes than this never drop out to make room.
    least_bytes_to_evict: u64 = 1 << 26, 1 << 26;
    /// The work between two checks of the turn's limit, in joins and in diagrams. The second is a power of two.
    join_stride: u64 = 1 << 14, 4;
    diagram_stride: u64 = 1 << 10, 4;

    // The factors.
    /// The most variables in a gate, and the most tests in a conjunction, that stay whole. Others become chains.
    widest_gate: usize = 4, 4;
    longest_conjunction: usize = 3, 3;
    /// A wide gate reads a column with more values than this through a Boolean copy.
    most_gate_values: u32 = 4, 2;
    /// So does a narrow gate whose table would have more rows than this.
    most_gate_rows: f64 = 65536.0, 16.0;
    /// A gate is dense if it has this many conjunctions for each variable.
    dense_gate: usize = 3, 1;
    /// The most pairs of a state and a value in one link of a dense gate's chain.
    most_link_entries: usize = 1 << 12, 8;
    /// The diagram steps, for each conjunction, after which a dense gate counts as having too many states.
    dense_gate_steps: u64 = 64, 64;
    /// A weight body with more terms than this becomes a chain of partial sums.
    longest_weight_diagram: usize = 1000, 3;
    /// The most partial sums in such a chain.
    most_partial_sums: i64 = 4096, 6;
    /// The entries, for each rule, that a cluster's table may have: with few parents, and with more.
    few_parents: usize = 3, 3;
    entries_with_few_parents: usize = 32, 32;
    entries_with_many_parents: usize = 6, 6;
    /// Past this many draws in one entry, as in a long noisy-or, a cluster becomes gates.
    most_draws: usize = 4, 2;

    // Elimination.
    /// Past this degree, min-fill ranks a vertex by its degree alone, since counting its fill is quadratic.
    most_counted_degree: u32 = 48, 4;
    /// Once every vertex has this degree, the rest is ordered without fill.
    hopeless_degree: u32 = 300, 8;
    /// The pairs of neighbours, for each edge, that min-fill may always look at.
    least_fill_pairs: u64 = 64, 4;
    /// Tables with diagrams that together have more than 2^this rows are joined to a larger one singly.
    small_table_bits: f64 = 2.5, 2.5;
    /// A join finds equal rows in an array over all keys if at least one key in this many could be taken.
    array_density: u128 = 16, 16;
    /// Garbage is collected once the diagrams have this many nodes more than twice the live ones.
    garbage_nodes: usize = 1 << 17, 8;

    // Evaluation.
    /// The most queries that get a forward pass each in exact arithmetic. More share one backward pass.
    most_exact_passes: usize = 16, 2;
    /// The steps within which the vertices of a credal set are listed.
    vertex_steps: usize = 256, 8;
    /// The steps that every interval search gets before any gets more.
    first_search_steps: usize = 40, 1;
    /// The steps after which a search tries the pass over extreme rays.
    steps_before_rays: usize = 500, 2;
    /// That pass gives up at a join with more rows, more rays to choose from, or more rays that remain.
    most_ray_rows: usize = 64, 16;
    most_ray_candidates: usize = 1 << 13, 64;
    most_rays: usize = 256, 8;
    /// The bisections that place the outer bound of a search that has not ended.
    outer_bisections: usize = 20, 20;
}
