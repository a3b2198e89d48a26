// Sharing tasks with XLA's own threads. A task's result never depends on which thread does it.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <new>
#include <thread>

#include "simd.h"

namespace rbmjax {

// The first row and the end of one of `count` even stretches of `rows` rows.
inline std::pair<Size, Size> stretch(Size number, Size count, Size rows) {
  return {rows * number / count, rows * (number + 1) / count};
}

struct Threads {
  // Vector operations that take about as long as waking a thread.
  static constexpr Size kWorkPerThread = 40'000;

  Size count;
  std::function<void(std::function<void()>)> schedule;

  // Calls task(0) to task(tasks - 1), which are `work` vector operations in all.
  void run(Size tasks, Size work, const std::function<void(Size)>& task) const {
    struct Progress {
      std::atomic<Size> begun{0}, ended{0};
      std::atomic<bool> is_out_of_memory{false};
    };
    // A helper that wakes late finds nothing left, so nobody waits for one that has not begun.
    const auto progress = std::make_shared<Progress>();
    const auto take_tasks = [progress, tasks, shared = &task] {
      for (Size number; (number = progress->begun++) < tasks; ++progress->ended) {
        try {
          (*shared)(number);
        } catch (const std::bad_alloc&) {
          progress->is_out_of_memory = true;
        }
      }
    };
    for (Size helper = 1; helper < std::min({count, tasks, work / kWorkPerThread}); ++helper) schedule(take_tasks);
    take_tasks();
    while (progress->ended < tasks) std::this_thread::yield();
    if (progress->is_out_of_memory) throw std::bad_alloc();
  }

  // How many stretches of at most `most` rows to cut `rows` rows into, so that every thread gets as many.
  Size tiles(Size rows, Size most) const { return std::min(rows, ceil_div(rows, most * count) * count); }

  // Calls task(item, first, end) on stretches of at most `most` of the `rows` rows of each of `items` items.
  template <class Task>
  void run_rows(Size items, Size rows, Size most, Size work_per_row, Task task) const {
    const Size each = tiles(rows, most);
    run(items * each, items * rows * work_per_row, [&](Size n) {
      const auto [first, end] = stretch(n % each, each, rows);
      task(n / each, first, end);
    });
  }
};

}  // namespace rbmjax
