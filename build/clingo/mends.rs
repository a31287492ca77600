//! Changes to the grounder of clingo 5.6.2, made in a copy of its sources.

/// A file of `libgringo`, a text in it, and what replaces each occurrence. `$` stands for the text itself.
pub type Mend = (&'static str, &'static str, &'static str);

pub const MENDS: [&[Mend]; 4] = [SPEED, THREADS, ARITHMETIC, INEQUALITIES];

const SPEED: &[Mend] = &[
    // The mixer's result is dropped, so keys collide and grounding takes quadratic time.
    ("gringo/utility.hh", "hash_mix(hash);", "hash = $"),
    // The parser interns this name twice for each symbol that it shifts.
    (
        "gen/src/input/nongroundgrammar/grammar.hh",
        r#"DefaultLocation() : Location("<undef>", 0, 0, "<undef>", 0, 0) { }"#,
        r#"static Gringo::String name() { static Gringo::String const name("<undef>"); return name; }
           DefaultLocation() : Location(name(), 0, 0, name(), 0, 0) { }"#,
    ),
];

/// What instances of clingo on different threads share.
const THREADS: &[Mend] = &[
    // This holds the callback for `@` terms of whichever grounding started last.
    ("../libclingo/src/scripts.cc", "static Scripts scripts;", "thread_local $"),
    // An interned term is read after its table is unlocked. A default argument holds the lock for longer.
    ("src/symbol.cc", "std::lock_guard<std::mutex> g(mutex_);", ""),
    ("src/symbol.cc", "static std::mutex mutex_;", "public: $"),
    (
        "src/symbol.cc",
        "construct_unique(U &&x)",
        "construct_unique(U &&x, std::unique_lock<std::mutex> const & =
            std::unique_lock<std::mutex>(UniqueConstruct<T>::mutex_))",
    ),
    // The tables are never destroyed: that is slow, and a grounder that was left behind may still use them at exit.
    ("src/symbol.cc", "static Set set_;", "static Set &set_;"),
    ("src/symbol.cc", "Set UniqueConstruct<T>::set_;", "Set &UniqueConstruct<T>::set_ = *new Set;"),
];

/// A result outside 32 bits is an error, and does not wrap.
const ARITHMETIC: &[Mend] = &[
    ("gringo/locatable.hh", "#include <gringo/utility.hh>", "$\n#include <fit.hh>"),
    (
        "src/term.cc",
        "int Term::toNum(",
        "static int checked(Location const &loc, UnOp op, int x) { return fit(eval(op, x), loc); }
        static int checked(Location const &loc, BinOp op, int64_t x, int64_t y) {
            if (op == BinOp::POW && y > 0 && std::abs(std::pow(x, y)) > INT32_MAX) { return fit(INT64_MAX, loc); }
            return fit(op == BinOp::ADD ? x + y : op == BinOp::SUB ? x - y : op == BinOp::MUL ? x * y : eval(op, x, y), loc);
        }
        $",
    ),
    ("src/term.cc", "createNum(Gringo::eval(op_, ", "createNum(checked(loc(), op_, "),
    ("src/term.cc", "createNum(~num)", "createNum(fit(~num, loc()))"),
    ("src/term.cc", "n_ += c;", "n_ = fit(int64_t{n_} + c, loc());"),
    ("src/term.cc", "m_ *= c;", "m_ = fit(int64_t{m_} * c, loc());"),
    ("src/term.cc", "n_ *= c;", "n_ = fit(int64_t{n_} * c, loc());"),
    ("src/term.cc", "m_ * value.num() + n_", "fit(int64_t{m_} * value.num() + n_, loc())"),
    ("src/term.cc", "int c(val.num() - n_);", "int64_t c = int64_t{val.num()} - n_;"),
    ("src/term.cc", "createNum(c / m_)", "createNum(fit(c / m_, loc()))"),
    ("src/term.cc", "int y = x.num();", "int64_t y = x.num();"),
    ("src/ground/literals.cc", "int                 current_ = 0;", "int64_t current_ = 0;"),
    // An aggregate's sums must fit, and so must the bounds that its translation takes from them.
    (
        "src/output/literals.cc",
        "bool defined(SymVec const &tuple,",
        "static void fit_sums(AggregateAtomRange const &range, Location const &loc) {
            if (range.fun != AggregateFunction::MIN && range.fun != AggregateFunction::MAX) {
                fit(std::max({-range.intMin(), range.intMax(), range.intMax() - range.intMin()}) + 1, loc);
            }
        }
        $",
    ),
    ("src/output/literals.cc", "data_->range.accumulate(tuple, fact, remove);", "$ fit_sums(data_->range, loc);"),
    ("src/output/literals.cc", "range_.accumulate(tuple, fact, remove);", "$ fit_sums(range_, loc);"),
    (
        "src/output/literals.cc",
        "Symbol val = fun_ == AggregateFunction::COUNT ? Symbol::createNum(1) : tuple.front();",
        "$ int64_t extreme = int64_t{values_.front().num()} + (remove ? 0 : val.num());
        for (auto it = values_.begin() + 1; it != values_.end(); ++it) {
            extreme += (it->num() < 0) == (val.num() < 0) ? it->num() : 0;
        }
        fit(extreme, loc);",
    ),
    ("src/output/literals.cc", "x.bound.num() + 1;", "saturate(x.bound.num() + int64_t{1});"),
    ("src/output/aggregates.cc", "x.left.bound.num() + 1", "saturate(x.left.bound.num() + int64_t{1})"),
    (
        "src/output/aggregates.cc",
        "bound += static_cast<Potassco::Weight_t>(wLit.second);",
        r#"bound = fit(int64_t{bound} + wLit.second, "<aggregate>");"#,
    ),
];

/// Bounds on variables are derived from a rule's comparisons. Where that wraps, instances are lost, although no term
/// of theirs is large.
const INEQUALITIES: &[Mend] = &[
    ("gringo/term.hh", "int coefficient{0};", "int64_t coefficient{0};"),
    ("gringo/term.hh", "int bound;", "int64_t bound;"),
    ("gringo/term.hh", "refine(Type type, int bound)", "refine(Type type, int64_t bound)"),
    ("gringo/term.hh", "int div_(bool positive, int a, int b)", "int64_t div_(bool positive, int64_t a, int64_t b)"),
    ("gringo/term.hh", "int slack", "int64_t slack"),
    ("gringo/term.hh", "int &slack", "int64_t &slack"),
    ("src/term.cc", "int coefficient, VarTerm", "int64_t coefficient, VarTerm"),
    ("src/term.cc", "refine(Type type, int bound) {", "refine(Type type, int64_t bound) { bound = saturate(bound);"),
    (
        "src/term.cc",
        "int IESolver::div_(bool positive, int a, int b)",
        "int64_t IESolver::div_(bool positive, int64_t a, int64_t b)",
    ),
    ("src/term.cc", "int slack", "int64_t slack"),
    ("src/term.cc", "int &slack", "int64_t &slack"),
];
