# needs: gcc
cat >blas.c <<'END'
#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    for (int n = 1; n < 400; n += n / 3 + 1) {
        double *a = malloc(n * n * sizeof *a), *b = calloc(n * n, sizeof *b);
        float *x = malloc(n * n * sizeof *x), *y = calloc(n * n, sizeof *y);
        for (int i = 0; i < n * n; i++)
            x[i] = a[i] = i % 17 - 8.5;
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, n, n, n, 1, a, n, a, n, 0, b, n);
        cblas_sgemm(CblasColMajor, CblasTrans, CblasNoTrans, n, n, n, 1, x, n, x, n, 0, y, n);
        cblas_dgemv(CblasRowMajor, CblasNoTrans, n, n, 2, a, n, a, 1, 1, b, 1);
        cblas_daxpy(n * n, 3, a, 1, b, 1);
        printf("%a %a %zu\n", cblas_ddot(n * n, a, 1, b, 1), cblas_snrm2(n * n, y, 1),
               cblas_idamax(n * n, b, 1));
        free(a), free(b), free(x), free(y);
    }
}
END
gcc -O2 blas.c -o blas -lopenblas
./blas
