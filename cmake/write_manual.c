/* Usage: write_manual man|completion FILE
 * Writes the man page or the bash completion script, from the table of operations. */
#include <stdio.h>
#include <string.h>

#include "wald/commands.h"

/* Text for roff, in which a backslash is special, as is a point or a quote that starts a line. */
static void write_roff(FILE *file, const char *text, const char *line_break) {
    fputs("\\&", file);
    for (; *text; text++) {
        if (*text == '\n')
            fprintf(file, "\n%s\\&", line_break);
        else if (*text == '\\' || *text == '-' || *text == '\'')
            fputs(*text == '\\' ? "\\e" : *text == '-' ? "\\-" : "\\(aq", file);
        else
            fputc(*text, file);
    }
}

static void write_parameter(FILE *file, const wald_parameter *parameter) {
    fputs(".TP\n", file);
    if (!parameter->positional) {
        fputs("\\fB\\-\\-", file);
        write_roff(file, parameter->name, "");
        fputs("\\fR ", file);
    }
    fputs("\\fI", file);
    write_roff(file, parameter->placeholder ? parameter->placeholder : "", "");
    fputs("\\fR\n", file);
    write_roff(file, parameter->help, "");
    if (parameter->fallback) {
        fputs(" (default: ", file);
        write_roff(file, parameter->fallback, "");
        fputs(")", file);
    }
    fputs(parameter->required ? ". Required.\n" : ".\n", file);
}

static void write_man_page(FILE *file) {
    fprintf(file,
            ".TH WALD 1 \"\" \"Wald %s\"\n"
            ".SH NAME\nwald \\- what to believe, what to do, and what to find out first\n"
            ".SH SYNOPSIS\n.B wald\n.I COMMAND\n[ARGUMENTS] [OPTIONS]\n"
            ".SH DESCRIPTION\nEach command prints a short report, or with \\fB\\-\\-json\\fR one "
            "object, or with \\fB\\-\\-csv\\fR its main table. The guides and the examples are in "
            "share/doc/wald.\n"
            ".SH EXIT STATUS\n0 with an answer, 1 on bad input or no answer, 2 on bad usage.\n"
            ".SH COMMANDS\n",
            wald_version());
    const wald_operation *operation;
    const wald_parameter *parameter;
    for (size_t i = 0; (operation = wald_operation_at(i)); i++) {
        fprintf(file, ".SS wald %s\n", operation->name);
        write_roff(file, operation->summary, "");
        fputs(".\n", file);
        write_roff(file, operation->description ? operation->description : "", ".PP\n");
        fputs("\n.PP\n.EX\n", file);
        write_roff(file, operation->example, "");
        fputs("\n.EE\n", file);
        for (size_t k = 0; (parameter = wald_parameter_at(operation, k)); k++)
            write_parameter(file, parameter);
    }
}

/* One arm of a shell `case` on the command's words and the option before the cursor. */
static void write_completion_arm(FILE *file, const wald_operation *operation) {
    const wald_parameter *parameter;
    for (size_t k = 0; (parameter = wald_parameter_at(operation, k)); k++)
        if (parameter->type == WALD_CHOICE && !parameter->positional)
            fprintf(file, "    '%s '*':--%s') words='%s' ;;\n", operation->name, parameter->name,
                    parameter->placeholder);
    fprintf(file, "    '%s '*) options='--help|--json|--csv", operation->name);
    for (size_t k = 0; (parameter = wald_parameter_at(operation, k)); k++)
        if (!parameter->positional)
            fprintf(file, "|--%s", parameter->name);
    fputs("' ;;\n", file);
}

static void write_completion(FILE *file) {
    const wald_operation *operation;
    fputs("_wald() {\n"
          "    local typed=${COMP_WORDS[COMP_CWORD]} words= options= name commands=(",
          file);
    for (size_t i = 0; (operation = wald_operation_at(i)); i++)
        fprintf(file, " '%s'", operation->name);
    fputs(" )\n"
          "    for name in \"${commands[@]}\"; do\n"
          "        [[ $COMP_CWORD == 1 ]] && words+=\"|${name%% *}\"\n"
          "        [[ $COMP_CWORD == 2 && $name == \"${COMP_WORDS[1]} \"* ]] && "
          "words+=\"|${name#* }\"\n"
          "    done\n"
          "    case \"${COMP_WORDS[*]:1:COMP_CWORD-1} :${COMP_WORDS[COMP_CWORD-1]}\" in\n",
          file);
    for (size_t i = 0; (operation = wald_operation_at(i)); i++)
        write_completion_arm(file, operation);
    fputs("    esac\n"
          "    [[ $typed == -* ]] && words=$options\n"
          "    mapfile -t COMPREPLY < <(compgen -W \"${words//|/ }\" -- \"$typed\" | sort -u)\n"
          "}\n"
          "complete -o default -F _wald wald\n",
          file);
}

int main(int count, char **words) {
    FILE *file = count == 3 ? fopen(words[2], "w") : NULL;
    if (!file)
        return 1;
    (strcmp(words[1], "man") == 0 ? write_man_page : write_completion)(file);
    int failed = ferror(file);
    return fclose(file) != 0 || failed;
}
