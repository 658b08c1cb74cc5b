// Halide puts the Funcs that a work-group shares into one array, each at an offset. A store belongs to the Func that is
// being produced. A load belongs to the one whose first store has the nearest offset below its own.
#include <fmt/format.h>

#include <algorithm>

#include "inspect/readable/arithmetic.h"
#include "inspect/readable/naming.h"

namespace halation::inspect {
namespace {

using Kind = Node::Kind;

/// A window may reach this far before the first sample that is stored.
constexpr std::int64_t widest_margin = 8;

/// The terms of an index, with their factors: those that are the same everywhere, and the step from one work-item to
/// the next.
struct Offset {
    std::map<Expr, std::int64_t> arguments, steps;
    std::int64_t constant = 0;

    [[nodiscard]] bool includes(const Offset& other) const {
        return std::ranges::all_of(other.arguments, [&](const auto& term) {
            return arguments.contains(term.first) && std::abs(arguments.at(term.first)) >= std::abs(term.second);
        });
    }
};

Offset offset_in(Expr index, bool counts_vectors) {
    Sum sum;
    sum.add(counts_vectors && index->is(">>") ? index->operands[0] : index, 1, true);
    Offset offset{{}, {}, sum.constant};
    for (const auto& [term, factor] : sum.terms) {
        if (!term->has(trait::data | trait::counter | trait::thread | trait::group) && factor != 0) {
            offset.arguments[term] = factor;
        } else if (term->has(trait::thread)) {
            offset.steps[term] = factor;
        }
    }
    return offset;
}

class LocalArrays {
public:
    explicit LocalArrays(NodePool& pool) : pool_(pool) {}

    Block declarations;

    void rename(Block& block) {
        for (Statement& statement : block) {
            renamed_.clear();
            const Expr location = statement.location();
            if (location != nullptr && is_access(location) && holds(location, statement.producer)) {
                // What the statement reads was stored before it.
                const Array own = array_of(location, statement.producer);
                renamed_[location] = through(location, own.func);
                rename_values(statement);
                const auto is_own = [&](const Array& each) {
                    return each.func == own.func && each.scalar == own.scalar;
                };
                std::ranges::none_of(arrays_, is_own) ? arrays_.push_back(own) : void();
            } else {
                rename_values(statement);
            }
            rename(statement.body);
            rename(statement.otherwise);
        }
    }

private:
    struct Array {
        std::string func, scalar;
        Offset offset;
    };

    /// `((T*)group)[index]`, or `(T*)group + index` for a vector.
    static bool is_access(Expr value) {
        return (value->kind == Kind::element || value->is("+")) && value->operands[0]->kind == Kind::cast &&
               value->operands[0]->operands[0]->text.starts_with("_allocgroup");
    }

    /// The array is called `_allocgroup__a_0__b_1`.
    static bool holds(Expr access, const std::string& func) {
        return !func.empty() &&
               access->operands[0]->operands[0]->text.find(fmt::format("__{}_", func)) != std::string::npos;
    }

    static Array array_of(Expr access, const std::string& func) {
        const std::string type = element_of(access->operands[0]->type);
        return {func, type.substr(0, type.find_first_of("123456789")), offset_in(access->operands[1], is_vector(type))};
    }

    /// Several names where the offsets do not tell.
    [[nodiscard]] std::string func_read_by(Expr access) const {
        const Array read = array_of(access, "");
        const auto starts_before = [&](const Array& array) {
            return array.offset.constant <= read.offset.constant + widest_margin;
        };
        const auto nearness = [&](const Array& array) {
            return std::tuple(read.offset.includes(array.offset), starts_before(array), array.offset.arguments.size(),
                              -std::abs(array.offset.constant - read.offset.constant));
        };
        const Array* best = nullptr;
        for (const Array& array : arrays_) {
            best =
                array.scalar == read.scalar && (best == nullptr || nearness(array) >= nearness(*best)) ? &array : best;
        }
        if (best == nullptr) {
            return "shared";
        }
        // An argument that is not the array's own may have another array's offset in it.
        std::string names = best->func;
        for (const Array& other : arrays_) {
            const bool has_other_steps =
                best->offset.steps == read.offset.steps && other.offset.steps != read.offset.steps;
            if (&other != best && other.scalar == read.scalar && best->offset.arguments != read.offset.arguments &&
                !read.offset.includes(other.offset) && starts_before(other) && !has_other_steps) {
                names += "_or_" + other.func;
            }
        }
        return names;
    }

    Expr through(Expr access, const std::string& func) {
        const Expr pointer = access->operands[0];
        Expr& name = names_[{func, pointer}];
        if (name == nullptr) {
            name = pool_.name(Kind::variable, func + "_0", pointer->type);
            declarations.push_back({Statement::Kind::declare, "", name, {pointer}});
        }
        return pool_.operation(access->kind, access->text, {name, renamed(access->operands[1])});
    }

    Expr renamed(Expr value) {
        if (value->operands.empty() || !(value->has(trait::reads) || is_access(value))) {
            return value;
        }
        if (const auto known = renamed_.find(value); known != renamed_.end()) {
            return known->second;
        }
        if (is_access(value)) {
            return renamed_[value] = through(value, func_read_by(value));
        }
        Exprs operands;
        std::ranges::transform(value->operands, std::back_inserter(operands), [&](Expr each) { return renamed(each); });
        return renamed_[value] = pool_.operation(value->kind, value->text, std::move(operands));
    }

    void rename_values(Statement& statement) {
        std::ranges::transform(statement.values, statement.values.begin(), [&](Expr each) { return renamed(each); });
        statement.target = statement.kind == Statement::Kind::assign ? renamed(statement.target) : statement.target;
    }

    NodePool& pool_;
    /// In the order in which they are first stored.
    std::vector<Array> arrays_;
    std::map<std::pair<std::string, Expr>, Expr> names_;
    /// Within one statement.
    std::map<Expr, Expr> renamed_;
};

}  // namespace

void name_local_arrays(NodePool& pool, Block& body) {
    LocalArrays arrays(pool);
    arrays.rename(body);
    body.insert(body.begin(), arrays.declarations.begin(), arrays.declarations.end());
}

}  // namespace halation::inspect
