/* Solves a model, and says what knowing each uncertain quantity first would be worth.
 *     cc decide.c $(pkg-config --cflags --libs wald) -o decide && ./decide umbrella.wald */
#include <stdio.h>

#include <wald/decisions.h>
#include <wald/information.h>

int main(int count, char **arguments) {
    const char *path = count > 1 ? arguments[1] : "examples/umbrella.wald";
    wald_error error;
    wald_model *model = wald_model_load(path, NULL, NULL, &error);
    wald_solution *solution = model ? wald_solve(model, NULL, NULL, &error) : NULL;
    wald_information *information = solution ? wald_voi(model, NULL, NULL, &error) : NULL;
    if (information) {
        printf("The best strategy is worth %g.\n", solution->value.value);
        if (solution->has_best && solution->best.label)
            printf("It begins with %s = %s.\n", solution->first_decision, solution->best.label);
        for (size_t i = 0; i < information->present->worth_count; i++) {
            const wald_worth *worth = &information->present->worths[i];
            printf("Knowing %s is worth %g.\n", worth->about, worth->value.value);
        }
    } else {
        char message[2048];
        wald_error_format(&error, message, sizeof message);
        fprintf(stderr, "%s\n", message);
    }
    wald_free(information);
    wald_free(solution);
    wald_free(model);
    return error.status != WALD_OK;
}
