import { Argument, Command, type Option } from "commander";
import { catalogue } from "../../review/catalogue.js";

/* The scripts are written from the commands' own definitions, and run no program: Node would take too long for a key press. */

interface Flag {
  readonly names: readonly string[];
  readonly description: string;
  readonly takesValue: boolean;
  /** With none, a value is completed as a file. */
  readonly choices: readonly string[];
}

interface Completed {
  readonly name: string;
  readonly description: string;
  readonly flags: readonly Flag[];
  /** For its arguments. */
  readonly choices: readonly string[];
}

const codes = (): string[] => Object.keys(catalogue).sort();

const flagOf = ({ short, long, description, required, argChoices, flags }: Option): Flag => ({
  names: [long, short].flatMap((name) => name ?? []),
  description,
  takesValue: required,
  choices:
    argChoices ?? (/<.*code.*>/i.test(flags) ? [...(flags.includes("warning") ? ["warning"] : []), ...codes()] : []),
});

const completedOf = (command: Command): Completed => ({
  name: command.name(),
  description: command.description().split(";")[0] ?? "",
  flags: command.createHelp().visibleOptions(command).map(flagOf),
  choices: command.registeredArguments.flatMap((each) => each.argChoices ?? (each.name() === "code" ? codes() : [])),
});

/** The body of a function that both bash and zsh read. It sets `offered`, or leaves it empty for files. */
function chooser(commands: readonly Completed[]): string {
  const cases = commands.flatMap(({ name, flags, choices }) => [
    ...flags
      .filter(({ takesValue }) => takesValue)
      .map(
        (flag) =>
          `${flag.names.map((each) => `"${name} ${each} "*`).join("|")}) offered="${flag.choices.join(" ")}" ;;`,
      ),
    `"${name} "*" -"*) offered="${flags.flatMap(({ names }) => names[0] ?? []).join(" ")}" ;;`,
    ...(choices.length > 0 ? [`"${name} "*) offered="${choices.join(" ")}" ;;`] : []),
  ]);
  const names = commands.map(({ name }) => name).join(" ");
  const lines = [`" "*|"help "*) offered="${names} help --help --version" ;;`, ...cases];
  return `  case "$command $previous $current" in\n${lines.map((line) => `    ${line}\n`).join("")}  esac`;
}

const bash = (commands: readonly Completed[]): string => `_patchwarden() {
  local command="" offered="" current="\${COMP_WORDS[COMP_CWORD]}" previous="\${COMP_WORDS[COMP_CWORD-1]}"
  if [ "$COMP_CWORD" -gt 1 ]; then command="\${COMP_WORDS[1]}"; fi
${chooser(commands)}
  # shellcheck disable=SC2207
  COMPREPLY=($(compgen -W "$offered" -- "$current"))
}
complete -o default -F _patchwarden patchwarden
`;

const zsh = (commands: readonly Completed[]): string => `#compdef patchwarden
_patchwarden() {
  local command="" offered="" current="\${words[CURRENT]}" previous="\${words[CURRENT-1]}"
  if [ "$CURRENT" -gt 2 ]; then command="\${words[2]}"; fi
${chooser(commands)}
  compadd -- \${=offered} || _files
}
if [ "\${funcstack[1]}" = _patchwarden ]; then _patchwarden "$@"; else compdef _patchwarden patchwarden; fi
`;

const fishWord = (text: string): string => `'${text.replace(/['\\]/g, "\\$&")}'`;

function fish(commands: readonly Completed[]): string {
  const lines = commands.flatMap(({ name, description, flags, choices }) => {
    const within = `-n '__fish_seen_subcommand_from ${name}'`;
    return [
      `-n __fish_use_subcommand -f -a ${name} -d ${fishWord(description)}`,
      ...(choices.length > 0 ? [`${within} -a '${choices.join(" ")}'`] : []),
      ...flags.map((flag) => {
        const names = flag.names.map((each) => (each.startsWith("--") ? `-l ${each.slice(2)}` : `-s ${each.slice(1)}`));
        const value = flag.choices.length > 0 ? [`-x -a '${flag.choices.join(" ")}'`] : flag.takesValue ? ["-r"] : [];
        return [within, ...names, ...value, `-d ${fishWord(flag.description)}`].join(" ");
      }),
    ];
  });
  return lines.map((line) => `complete -c patchwarden ${line}\n`).join("");
}

const scripts = { bash, zsh, fish };

export const completionCommand = (): Command =>
  new Command("completion")
    .description("print a script that completes commands, flags and finding codes in a shell")
    .addArgument(new Argument("<shell>").choices(Object.keys(scripts)))
    .action((shell: keyof typeof scripts, _flags: unknown, { parent }: Command) => {
      process.stdout.write(scripts[shell]((parent?.commands ?? []).map(completedOf)));
    });
