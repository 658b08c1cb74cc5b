#include <map>
#include <span>

#include "lowering/passes.h"

namespace halation::generators {
namespace {

using Internal::Load;
using Internal::Ramp;
using Internal::Shuffle;
using Internal::Stmt;
using Internal::Store;

/// The most samples of a pixel that are taken apart by shuffles.
constexpr int most_stride = 4;

/// The stride of a vector of channels or of a transposed column, or 0 for any other index.
int stride_of(const Expr& index) {
    const auto* ramp = index.as<Ramp>();
    const auto stride =
        ramp != nullptr && ramp->base.type().is_scalar() ? Internal::as_const_int(ramp->stride) : std::nullopt;
    return stride && *stride >= 1 && (*stride <= most_stride || *stride == ramp->lanes) ? static_cast<int>(*stride) : 0;
}

std::optional<std::int64_t> distance(const Expr& index, const Expr& from) {
    return Internal::as_const_int(Internal::simplify(index.as<Ramp>()->base - from.as<Ramp>()->base));
}

/// Lists the stores, without definitions. False if there is any other statement.
bool gather(const Stmt& statement, const std::map<std::string, Expr>& names, std::vector<Stmt>& stores) {
    const auto written_out = [&](const Expr& value) {
        Expr whole = Internal::substitute_in_all_lets(value);
        for (const auto& [name, meaning] : names) {
            whole = Internal::graph_substitute(name, meaning, whole);
        }
        return whole;
    };
    if (const auto* let = statement.as<Internal::LetStmt>()) {
        std::map<std::string, Expr> inner = names;
        inner[let->name] = written_out(let->value);
        return gather(let->body, inner, stores);
    }
    if (const auto* block = statement.as<Internal::Block>()) {
        return gather(block->first, names, stores) && gather(block->rest, names, stores);
    }
    const auto* store = statement.as<Store>();
    if (store != nullptr) {
        stores.push_back(Store::make(store->name, written_out(store->value), written_out(store->index), store->param,
                                     store->predicate, store->alignment));
    }
    return store != nullptr;
}

/// Looks for a run that gains, and that is safe to reorder: no load in it is guarded, or reads what it stores.
class Survey final : public Internal::IRGraphVisitor {
public:
    explicit Survey(const Stmt& statement) { statement.accept(this); }

    [[nodiscard]] bool is_worth_joining() const {
        return is_plain_ && stored_.size() == 1 && !loaded_.contains(*stored_.begin()) && has_channels_;
    }

private:
    using IRGraphVisitor::include;
    using IRGraphVisitor::visit;

    void include(const Stmt& statement) override {
        is_plain_ = is_plain_ && (statement.as<Store>() != nullptr || statement.as<Internal::Block>() != nullptr ||
                                  statement.as<Internal::LetStmt>() != nullptr);
        if (is_plain_) {
            IRGraphVisitor::include(statement);
        }
    }
    void visit(const Store* store) override {
        IRGraphVisitor::visit(store);
        stored_.insert(store->name);
        is_plain_ = is_plain_ && stride_of(store->index) != 0 && Internal::is_const_one(store->predicate);
        has_channels_ = has_channels_ || stride_of(store->index) > 1;
    }
    void visit(const Load* load) override {
        IRGraphVisitor::visit(load);
        loaded_.insert(load->name);
        is_plain_ = is_plain_ && Internal::is_const_one(load->predicate);
        has_channels_ = has_channels_ || stride_of(load->index) > 1;
    }
    void visit(const Internal::Call* call) override {
        IRGraphVisitor::visit(call);
        is_plain_ = is_plain_ && call->is_pure() && !call->is_intrinsic(Internal::Call::if_then_else);
    }

    std::set<std::string> stored_, loaded_;
    bool is_plain_ = true, has_channels_ = false;
};

/// Gives loads that lie a constant distance apart the same base, so that equal ones are written alike. It goes through
/// the values twice, and the second time takes channels from the dense vectors that cover them.
class JoinLoads final : public Internal::IRGraphMutator {
public:
    void start_second_round() {
        is_second_round_ = true;
        expr_replacements.clear();
    }

private:
    struct Family {
        Expr first;
        std::set<std::int64_t> offsets;
    };

    using IRGraphMutator::visit;

    Expr visit(const Load* load) override {
        const int stride = stride_of(load->index), lanes = load->type.lanes();
        if (stride == 0) {
            return IRGraphMutator::visit(load);
        }
        const auto [family, offset] = family_of(*load);
        const auto dense = [&, base = family->first.as<Ramp>()->base](std::int64_t start) {
            const Expr index =
                Ramp::make(base + Internal::make_const(base.type(), start), Internal::make_one(base.type()), lanes);
            return Load::make(load->type, load->name, index, load->image, load->param, load->predicate, {});
        };
        if (!is_second_round_ || stride == 1) {
            return stride == 1 ? dense(offset) : load;
        }
        // The channels that are read of one pixel share vectors, which end with the last of them.
        std::int64_t first = *family->offsets.begin(), last = first;
        for (const std::int64_t each : family->offsets) {
            first = each <= offset && each >= first + stride ? each : first;
            last = each < first + stride ? each : last;
        }
        const int overlap = stride - 1 - static_cast<int>(last - first);
        std::vector<Expr> vectors(stride);
        for (int part = 0; part < stride; ++part) {
            vectors[part] = dense(first + part * lanes - (part == stride - 1 ? overlap : 0));
        }
        std::vector<int> picks;
        for (int pick = static_cast<int>(offset - first); std::ssize(picks) < lanes; pick += stride) {
            picks.push_back(pick + (pick >= (stride - 1) * lanes ? overlap : 0));
        }
        return Shuffle::make(vectors, picks);
    }

    std::pair<Family*, std::int64_t> family_of(const Load& load) {
        std::vector<Family>& known = families_[{load.name, stride_of(load.index)}];
        for (Family& family : known) {
            if (const auto offset = distance(load.index, family.first)) {
                family.offsets.insert(*offset);
                return {&family, *offset};
            }
        }
        return {&known.emplace_back(Family{load.index, {0}}), 0};
    }

    std::map<std::pair<std::string, int>, std::vector<Family>> families_;
    bool is_second_round_ = false;
};

const Internal::Call* as_prefetching(const Expr& value) {
    const auto* call = value.as<Internal::Call>();
    return call != nullptr && call->name == name_of(Marker::prefetching) ? call : nullptr;
}

Expr without_prefetch(const Expr& value) {
    return as_prefetching(value) != nullptr ? as_prefetching(value)->args[0] : value;
}

Expr with_prefetch_of(const Expr& was, const Expr& value) {
    std::vector<Expr> arguments = as_prefetching(was) != nullptr ? as_prefetching(was)->args : std::vector{was};
    arguments.front() = value;
    return arguments.size() > 1 ? mark(Marker::prefetching, value.type(), arguments) : value;
}

class JoinStores final : public Internal::IRMutator {
public:
    using IRMutator::mutate;

    Stmt mutate(const Stmt& statement) override {
        std::vector<Stmt> stores;
        if (!statement.defined() || !Survey(statement).is_worth_joining() || !gather(statement, {}, stores)) {
            return IRMutator::mutate(statement);
        }
        std::vector<Expr> values;
        std::ranges::transform(stores, std::back_inserter(values),
                               [](const Stmt& each) { return each.as<Store>()->value; });
        Expr all = Internal::Call::make(Int(32), Internal::Call::bundle, values, Internal::Call::PureIntrinsic);
        JoinLoads loads;
        loads.mutate(all);
        loads.start_second_round();
        return with_definitions(Internal::common_subexpression_elimination(loads.mutate(all)), stores);
    }

private:
    Stmt with_definitions(const Expr& all, const std::vector<Stmt>& stores) const {
        if (const auto* let = all.as<Internal::Let>()) {
            return Internal::LetStmt::make(let->name, let->value, with_definitions(let->body, stores));
        }
        const std::vector<Expr>& values = all.as<Internal::Call>()->args;
        std::vector<Stmt> joined;
        for (std::size_t next = 0; next < stores.size();) {
            const Store& first = *stores[next].as<Store>();
            const std::size_t count = channels_from(stores, next);
            std::vector<Expr> channels;
            std::ranges::transform(std::span(values).subspan(next, count), std::back_inserter(channels),
                                   without_prefetch);
            const Expr& base = first.index.as<Ramp>()->base;
            const Expr value =
                count == 1 ? values[next] : with_prefetch_of(values[next], Shuffle::make_interleave(channels));
            const int lanes = value.type().lanes();
            joined.push_back(Store::make(
                first.name, value, count == 1 ? first.index : Ramp::make(base, Internal::make_one(base.type()), lanes),
                first.param, Internal::const_true(lanes), {}));
            next += count;
        }
        return Internal::Block::make(joined);
    }

    /// How many stores from `first` on fill each other's gaps: all the channels of a pixel, or else 1.
    static std::size_t channels_from(const std::vector<Stmt>& stores, std::size_t first) {
        const Expr& index = stores[first].as<Store>()->index;
        const int stride = stride_of(index);
        for (int channel = 1; channel < stride; ++channel) {
            const Expr own = first + channel < stores.size() ? stores[first + channel].as<Store>()->index : Expr();
            if (!own.defined() || own.type() != index.type() || stride_of(own) != stride ||
                distance(own, index) != channel) {
                return 1;
            }
        }
        return stride;
    }
};

}  // namespace

Stmt with_joined_stores(const Stmt& kernel) {
    return JoinStores().mutate(kernel);
}

}  // namespace halation::generators
