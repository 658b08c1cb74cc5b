#include "weights.h"

static double halation_total(const double* weights, int count) {
    double total = 0;
    for (int index = 0; index < count; ++index) {
        total += weights[index];
    }
    return total;
}

/* A derivative is the normalised Gaussian times a Hermite polynomial. */
double* halation_gaussian(double* taps, int count, double sigma, int radius, int order) {
    const int centre = count / 2;
    for (int x = 0; x <= centre; ++x) {
        const double bell = x == 0 ? 1 : x > radius || sigma == 0 ? 0 : __builtin_exp(-0.5 * (x / sigma) * (x / sigma));
        taps[centre - x] = taps[centre + x] = bell;
    }
    halation_times(taps, count, 1 / halation_total(taps, count));
    for (int index = 0; order > 0 && index < count; ++index) {
        const double t = (index - centre) / sigma;
        taps[index] *= (order == 1 ? t : order == 2 ? t * t - 1 : t * (t * t - 3)) / __builtin_pow(sigma, order);
    }
    return taps;
}

double* halation_times(double* weights, int count, double factor) {
    for (int index = 0; index < count; ++index) {
        weights[index] *= factor;
    }
    return weights;
}

double* halation_raise_smallest(double* weights, int count, double share) {
    double least = 0;
    for (int index = 0; index < count; ++index) {
        least = share * __builtin_fabs(weights[index]) > least ? share * __builtin_fabs(weights[index]) : least;
    }
    for (int index = 0; index < count; ++index) {
        const int is_raised = weights[index] != 0 && __builtin_fabs(weights[index]) < least;
        weights[index] = is_raised ? __builtin_copysign(least, weights[index]) : weights[index];
    }
    return weights;
}

double* halation_fold_taps(double* taps, int count, double total) {
    halation_times(taps, count, total / halation_total(taps, count))[count / 2] /= 2;
    return taps;
}

double* halation_quantize(double* whole, const double* weights, int count) {
    for (int index = 0; index < count; ++index) {
        whole[index] = __builtin_round(weights[index]);
    }
    const int missing = (int)(__builtin_round(halation_total(weights, count)) - halation_total(whole, count));
    const int direction = missing < 0 ? -1 : 1;
    for (int turn = 0; turn < direction * missing; ++turn) {
        int best = 0;
        for (int index = 1; index < count; ++index) {
            best =
                direction * (whole[index] - weights[index]) < direction * (whole[best] - weights[best]) ? index : best;
        }
        whole[best] += direction;
    }
    return whole;
}

double halation_spline(int index, int factor) {
    const double distance = __builtin_fabs((index + 0.5) / factor - 1.5);
    return distance < 0.5 ? 0.75 - distance * distance : 0.5 * (1.5 - distance) * (1.5 - distance);
}

/* The sum of the products of two lists, of which the second starts `shift` places before the first. */
static double halation_overlap(const double* first, int count, const double* second, int second_count, int shift) {
    double sum = 0;
    for (int index = halation_max(0, -shift); index < halation_min(count, second_count - shift); ++index) {
        sum += first[index] * second[index + shift];
    }
    return sum;
}

/* Solves the normal equations by Gauss and Seidel's method. What a coarse tap makes of the input rows is three splines,
 * one coarse row apart, so it overlaps only with what the four taps on either side make. */
double* halation_fit_coarse(double* coarse, int taps, const double* column, int count, int offset, int factor) {
    enum { parts = 3, reach = 2 * (parts - 1), sweeps = 40 };
    const int length = parts * factor;
    double spline[length], shrunk[taps + parts - 1], missing[taps], overlaps[2 * reach + 1] = {0};
    for (int index = 0; index < length; ++index) {
        spline[index] = halation_spline(index, factor);
    }
    double of_splines[2 * parts - 1];
    for (int index = 0; index < 2 * parts - 1; ++index) {
        of_splines[index] = halation_overlap(spline, length, spline, length, (index - parts + 1) * factor);
    }
    for (int tap = 0; tap < taps; ++tap) {
        coarse[tap] = missing[tap] = 0;
    }
    for (int index = 0; index < halation_fitted_phases(factor); ++index) {
        const int phase = halation_fitted_phase(index, factor);
        for (int row = 0; row < taps + parts - 1; ++row) {
            shrunk[row] = halation_overlap(spline, length, column, count, row * factor - offset - phase);
        }
        for (int part = 0; part < parts; ++part) {
            const double weight = spline[(parts - 1 - part) * factor + phase];
            for (int tap = 0; tap < taps; ++tap) {
                missing[tap] += weight * shrunk[tap + part];
            }
            for (int other = 0; other < parts; ++other) {
                for (int apart = 0; apart < 2 * parts - 1; ++apart) {
                    overlaps[apart + parts - 1 + part - other] +=
                        weight * spline[(parts - 1 - other) * factor + phase] * of_splines[apart];
                }
            }
        }
    }
    const double share = 1 / overlaps[reach];
    for (int sweep = 0; sweep < sweeps; ++sweep) {
        for (int tap = 0; tap < taps; ++tap) {
            const double amount = missing[tap] * share;
            coarse[tap] += amount;
            for (int other = halation_max(0, tap - reach); other <= halation_min(taps - 1, tap + reach); ++other) {
                missing[other] -= amount * overlaps[reach + other - tap];
            }
        }
    }
    return halation_times(coarse, taps, halation_total(column, count) / (factor * halation_total(coarse, taps)));
}

double* halation_disk_cells(double* cells, int most_radius, int radius) {
    double* next = cells;
    for (int y = -most_radius; y <= most_radius; ++y) {
        for (int x = -most_radius; x <= most_radius; ++x) {
            if (x * x + y * y <= most_radius * most_radius) {
                *next++ = most_radius + (x * x + y * y <= radius * radius ? x : 0);
                *next++ = most_radius + (x * x + y * y <= radius * radius ? y : 0);
            }
        }
    }
    return cells;
}

double* halation_disk_exponents(double* exponents, int most_radius, int radius, double sigma) {
    const double least = -1e4, half_log2_e = 0.72134752044448170368;
    double* next = exponents;
    for (int y = -most_radius; y <= most_radius; ++y) {
        for (int x = -most_radius; x <= most_radius; ++x) {
            const int square = x * x + y * y;
            const double exponent =
                square > radius * radius || sigma == 0 ? least : -square / sigma / sigma * half_log2_e;
            if (square <= most_radius * most_radius) {
                *next++ = square == 0 ? 0 : exponent < least ? least : exponent;
            }
        }
    }
    return exponents;
}
