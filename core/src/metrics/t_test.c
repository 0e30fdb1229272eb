/* With n - 1 degrees of freedom, Student's two-sided p-value is the regularised incomplete beta
 * function I_x((n - 1) / 2, 1 / 2) at x = (n - 1) / (n - 1 + t^2) (DLMF 8.17). */
#include "slicefill.h"

#include <math.h>

/* B(freedom / 2, 1 / 2), by recurrence, since lgamma writes to a global. */
static double beta_with_half(size_t freedom) {
    double beta = freedom % 2 ? acos(-1) : 2;
    for (size_t n = 2 - freedom % 2; n < freedom; n += 2)
        beta *= (double)n / (double)(n + 1);
    return beta;
}

/* I_x(a, b) times B(a, b), by the continued fraction DLMF 8.17.22 and Lentz's method. It converges
 * quickly for x < (a + 1) / (a + b + 2). `rest` is 1 - x, which the caller knows more exactly. */
static double incomplete_beta(double a, double b, double x, double rest) {
    enum { MOST_TERMS = 100000 };
    double fraction = 1, numerators = 1, denominators = 0;
    for (int term = 1; term < MOST_TERMS; term++) {
        const int m = term / 2;
        const double top = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);
        const double coefficient = top * x / ((a + term - 1) * (a + term));
        numerators = 1 + coefficient / numerators;
        denominators = 1 / (1 + coefficient * denominators);
        fraction *= numerators * denominators;
        if (fabs(numerators * denominators - 1) < 1e-15)
            break;
    }
    return pow(x, a) * pow(rest, b) / (a * fraction);
}

double slicefill_paired_t_test(const double *a, const double *b, size_t count) {
    if (count < 2 || !a || !b)
        return NAN;
    double sum = 0, scatter = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] - b[i];
    const double mean = sum / (double)count;
    for (size_t i = 0; i < count; i++)
        scatter += (a[i] - b[i] - mean) * (a[i] - b[i] - mean);
    const double shift = sum * mean, total = scatter + shift;
    if (!isfinite(total))
        return NAN;
    if (total == 0) /* no pair differs */
        return 1;
    const double half = (double)(count - 1) / 2, x = scatter / total, rest = shift / total;
    const double beta = beta_with_half(count - 1);
    return x < (half + 1) / (half + 2.5) ? incomplete_beta(half, 0.5, x, rest) / beta
                                         : 1 - incomplete_beta(0.5, half, rest, x) / beta;
}
