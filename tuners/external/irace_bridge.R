# Runs the irace package, and has tunery make its runs. See irace_tuner.py for the other side.
# It reads parameters.txt, initial.txt and settings.txt from the working directory, and replies from stdin.

replies <- file("stdin", "r")

send_message <- function(...) {
  cat("\n@tunery ", paste(c(...), collapse = " "), "\n", sep = "")
  flush(stdout())
}

format_exact <- function(numbers) sprintf("%.17g", as.numeric(numbers))

parameters <- irace::readParameters("parameters.txt")
is_choice <- parameters$types %in% c("c", "o")

# Encodes a choice as its zero-based index, and an inactive parameter as NA.
encode_config <- function(config) {
  vapply(seq_along(is_choice), function(j) {
    value <- config[[parameters$names[j]]]
    if (is_choice[j]) match(value, parameters$domains[[j]]) - 1 else as.numeric(value)
  }, numeric(1))
}

read_initial_configs <- function() {
  numbers <- matrix(scan("initial.txt", quiet = TRUE), ncol = length(is_choice), byrow = TRUE)
  if (nrow(numbers) == 0) return(NULL)
  columns <- lapply(seq_along(is_choice), function(j) {
    if (is_choice[j]) parameters$domains[[j]][numbers[, j] + 1] else numbers[, j]
  })
  as.data.frame(setNames(columns, parameters$names))
}

# irace has no hook for progress, so this reads the variables of the calling frames:
# the elites of the last race that ended, or else the leader of the first.
get_elite_ids <- function() {
  elites <- dynGet("iraceResults", NULL)$allElites
  if (length(elites) > 0) elites[[length(elites)]] else dynGet("id_best", NULL)
}

is_config_sent <- logical()

run_batch <- function(experiments, ...) {
  for (experiment in experiments) {
    id <- experiment$id_configuration
    if (!isTRUE(is_config_sent[id])) {
      is_config_sent[id] <<- TRUE
      send_message("config", id, format_exact(encode_config(experiment$configuration)))
    }
  }
  send_message("best", get_elite_ids())
  send_message("runs", vapply(experiments, function(experiment) {
    bound <- if (is.null(experiment$bound)) Inf else experiment$bound
    paste(experiment$id_configuration, experiment$id_instance, experiment$seed, format_exact(bound), sep = ",")
  }, ""))
  reply <- readLines(replies, n = 1)
  if (length(reply) == 0) quit(status = 1)
  results <- matrix(as.numeric(strsplit(reply, " ", fixed = TRUE)[[1]]), nrow = 2)
  lapply(seq_along(experiments), function(i) list(cost = results[1, i], time = results[2, i]))
}

settings <- lapply(as.data.frame(read.dcf("settings.txt")), type.convert, as.is = TRUE)
settings$instances <- seq_len(settings$instances)
scenario <- c(settings, list(
  parameters = parameters,
  initConfigurations = read_initial_configs(),
  targetRunner = function(...) stop("all runs go through run_batch"),
  targetRunnerParallel = run_batch,
  logFile = "",
  quiet = TRUE
))

tryCatch(
  send_message("done", irace::irace(scenario)[[".ID."]]),
  error = function(error) send_message("error", gsub("[[:space:]]+", " ", conditionMessage(error)))
)
