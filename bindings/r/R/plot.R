# Opens a plot against log(lambd), with the number of nonzero coefficients along the top. `settings`
# are the caller's graphical parameters, which override ours. `room` is a share of the width to add
# on the left.
open_plot <- function(lambd, nonzero, values, ylab, settings, room = 0) {
  at <- log(lambd[lambd > 0])
  if (length(at) < 2) refuse("a plot needs a path with at least two positive values of lambd")
  ours <- list(x = grDevices::extendrange(at, f = c(room, 0)), y = range(values, finite = TRUE),
               type = "n", xlab = "log(lambd)", ylab = ylab)
  # A title goes above the counts.
  title <- names(settings) == "main"
  do.call(graphics::plot, c(settings[!title], ours[setdiff(names(ours), names(settings))]))
  graphics::title(settings[["main"]], line = 2.5)
  graphics::axis(3, at, nonzero[lambd > 0], tick = FALSE, line = -0.5)
}

plot.fenchel <- function(x, label = FALSE, col = grDevices::hcl.colors(8, "Dark 3"), ...) {
  outputs <- ncol(x$coefficients)
  if (outputs > 1) {
    # More panels than these leave no room inside their margins, and go on further pages.
    most_panels <- 6
    before <- graphics::par(mfrow = grDevices::n2mfrow(min(outputs, most_panels), asp = 2))
    on.exit(graphics::par(before))
  }
  ascending <- order(x$lambd)
  lambd <- x$lambd[ascending]
  features <- rownames(x$coefficients)[-1]
  col <- rep_len(col, length(features))
  room_for_names <- if (label) 0.2 else 0
  for (output in seq_len(outputs)) {
    w <- matrix(x$coefficients[-1, output, ascending], ncol = length(lambd))
    name <- c(colnames(x$coefficients)[output], output)[1]
    ylab <- if (outputs == 1) "Coefficients" else paste("Coefficients for", name)
    open_plot(lambd, colSums(w != 0), c(0, w), ylab, list(...), room_for_names)
    graphics::abline(h = 0, col = "grey")
    used <- which(rowSums(w != 0) > 0)
    if (length(used) == 0) next
    graphics::matlines(log(lambd), t(w[used, , drop = FALSE]), lty = 1, col = col[used])
    if (label) {
      weakest <- which(lambd > 0)[1]
      graphics::text(log(lambd[weakest]), w[used, weakest], features[used], pos = 2, offset = 0.2,
                     cex = 0.75, col = col[used])
    }
  }
  invisible(x)
}

plot.cv_fenchel <- function(x, col = "firebrick", ...) {
  open_plot(x$lambda, x$nzero, c(x$cvlo, x$cvup), x$name, list(...))
  at <- log(x$lambda)
  graphics::segments(at, x$cvlo, at, x$cvup, col = "grey")
  graphics::points(at, x$cvm, pch = 20, col = col)
  graphics::abline(v = at[x$index], lty = 3)
  invisible(x)
}
