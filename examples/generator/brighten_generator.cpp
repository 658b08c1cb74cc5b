#include "Halide.h"

class Brighten : public Halide::Generator<Brighten> {
public:
    Input<Buffer<uint8_t, 2>> input{"input"};
    Input<uint8_t> amount{"amount"};
    Output<Buffer<uint8_t, 2>> brighter{"brighter"};

    void generate() {
        const Var x("x"), y("y"), item_x("item_x"), item_y("item_y");
        brighter(x, y) = saturating_add(input(x, y), amount);
        if (get_target().has_gpu_feature()) {
            brighter.gpu_tile(x, y, item_x, item_y, 32, 4, TailStrategy::GuardWithIf);
        } else {
            brighter.vectorize(x, natural_vector_size<uint8_t>(), TailStrategy::GuardWithIf);
        }
    }
};

HALIDE_REGISTER_GENERATOR(Brighten, brighten)
