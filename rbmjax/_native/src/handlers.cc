// The kernels as XLA custom calls. Every argument's type and shape is checked here.
#include "collapsed.h"
#include "collapsed_glide.h"
#include "gradient.h"
#include "joint_glide.h"
#include "proposal.h"
#include "sites.h"
#include "xla/ffi/api/ffi.h"

namespace rbmjax {
namespace {

namespace ffi = xla::ffi;

// The arguments and results of one call. The first result has `rank` axes of its own, after those of the batch.
class Call {
 public:
  Call(ffi::RemainingArgs arguments, ffi::RemainingRets results, size_t rank)
      : arguments_(arguments), results_(results) {
    batch_ = shape_of(result(0));
    if (batch_.size() < rank) throw std::invalid_argument("The result has too few axes.");
    batch_.resize(batch_.size() - rank);
  }

  size_t arguments() const { return arguments_.size(); }
  Size items() const { return product(batch_); }

  // The length of an argument's axis, counted back from 1 for the last.
  Size length(size_t number, size_t from_end) const {
    const Shape shape = shape_of(argument(number));
    if (shape.size() < from_end) throw std::invalid_argument("An argument has too few axes.");
    return shape[shape.size() - from_end];
  }

  template <class Value = float>
  Batched<const Value> input(size_t number, const char* name, const Shape& own) const {
    return checked<const Value>(argument(number), name, own, true);
  }

  Output output(size_t number, const char* name, const Shape& own) const {
    return checked<float>(result(number), name, own, false);
  }

 private:
  static Shape shape_of(const ffi::AnyBuffer& buffer) {
    return {buffer.dimensions().begin(), buffer.dimensions().end()};
  }

  ffi::AnyBuffer argument(size_t number) const {
    if (number >= arguments_.size()) throw std::invalid_argument("An argument is missing.");
    return *arguments_.get<ffi::AnyBuffer>(number);
  }

  ffi::AnyBuffer result(size_t number) const {
    if (number >= results_.size()) throw std::invalid_argument("A result is missing.");
    return **results_.get<ffi::AnyBuffer>(number);
  }

  template <class Value>
  Batched<Value> checked(const ffi::AnyBuffer& buffer, const char* name, const Shape& own, bool may_be_shared) const {
    if (buffer.element_type() != (std::is_floating_point_v<Value> ? ffi::F32 : sizeof(Value) == 1 ? ffi::U8 : ffi::U32))
      throw std::invalid_argument(std::string(name) + " has the wrong type.");
    return {name, static_cast<Value*>(buffer.untyped_data()), shape_of(buffer), batch_, own, may_be_shared};
  }

  ffi::RemainingArgs arguments_;
  ffi::RemainingRets results_;
  Shape batch_;
};

// A call that moves chains begins with these arguments. Its first results are v and h, and its eighth argument any v.
Move move_of(const Call& call) {
  const Sizes size{call.items(), call.length(6, 2), call.length(2, 2), call.length(2, 1)};
  return {size,
          call.input<uint32_t>(0, "first_chain", {}),
          call.input<uint32_t>(1, "key", {2}),
          call.input(2, "W", {size.visible, size.hidden}),
          call.input(3, "b", {size.visible}),
          call.input(4, "c", {size.hidden}),
          call.input(5, "gain", {}),
          call.input(6, "h", {size.rows, size.hidden}),
          call.output(0, "the new v", {size.rows, size.visible}),
          call.output(1, "the new h", {size.rows, size.hidden})};
}

// With the batch as argument number `batch`, and the gradient from result number `first` on.
template <bool kFlips>
void call_gradient(const Threads& threads, const Call& call, Sizes size, const Input& W, const Input& c, size_t batch,
                   size_t first, const Negative& negative) {
  const Gradient result{call.output(first, "dW", {size.visible, size.hidden}),
                        call.output(first + 1, "db", {size.visible}), call.output(first + 2, "dc", {size.hidden}),
                        call.output(first + 3, "the hidden means", {size.hidden})};
  const Size rows = call.length(batch, 2);
  gradient<kFlips>(threads, size, W, c, call.input<uint8_t>(batch, "the batch", {rows, size.visible}), rows, negative,
                   result);
}

// One more argument is a batch, which asks for the gradient in place of v W.
template <bool kFlips>
void call_sweeps(const Threads& threads, const Call& call, Size steps) {
  const Move move = move_of(call);
  std::optional<Input> v;
  if (kFlips) v.emplace(call.input(7, "v", {move.size.rows, move.size.visible}));
  const Negative negative{&move, v ? &*v : nullptr, steps};
  if (call.arguments() <= 7 + kFlips)
    return sweeps<kFlips>(threads, move, negative.v, steps, call.output(2, "v W", {move.size.rows, move.size.hidden}));
  call_gradient<kFlips>(threads, call, move.size, move.W, move.c, 7 + kFlips, 2, negative);
}

// Joint chains are visible states and b moves, where collapsed ones are hidden states and b stays.
Glide glide_of(const Call& call, bool is_joint) {
  const Sizes size{call.items(), call.length(6, 2), call.length(2, 2), call.length(2, 1)};
  const Shape states{size.rows, is_joint ? size.visible : size.hidden};
  return {size,
          call.input<uint32_t>(0, "key", {2}),
          call.input<uint32_t>(1, "steps", {}),
          call.input(2, "W", {size.visible, size.hidden}),
          call.input(3, "betas", {2}),
          call.input(4, "b", is_joint ? Shape{2, size.visible} : Shape{size.visible}),
          call.input(5, "c", {2, size.hidden}),
          call.input(6, "the states", states),
          call.output(0, "the new states", states),
          call.output(1, "the log weights", {size.rows})};
}

// One more argument, the sizes of the sites, makes the visible layer categorical.
void call_joint_glide(const Threads& threads, const Call& call) {
  if (call.arguments() <= 7) return joint_glide(threads, glide_of(call, true), nullptr, 0);
  const auto sizes = call.input<uint32_t>(7, "the sizes", {call.length(7, 1)});
  joint_glide(threads, glide_of(call, true), &sizes, call.length(7, 1));
}

void dispatch(std::string_view name, Size steps, const Threads& threads, ffi::RemainingArgs in,
              ffi::RemainingRets out) {
  const Call call(in, out, name == "visible_sums" || name == "rises" || name == "site_sums" ? 1 : 2);
  if (steps < 1) throw std::invalid_argument("steps must be at least 1.");
  if (name == "gibbs") return call_sweeps<false>(threads, call, steps);
  if (name == "flip") return call_sweeps<true>(threads, call, steps);
  if (name == "scan") return scan(threads, move_of(call));
  if (name == "joint_glide") return call_joint_glide(threads, call);
  if (name == "collapsed_glide") return collapsed_glide(threads, glide_of(call, false));
  if (name == "gradient") {
    const Sizes size{call.items(), call.length(2, 2), call.length(0, 2), call.length(0, 1)};
    const Input v = call.input(2, "v", {size.rows, size.visible});
    return call_gradient<false>(threads, call, size, call.input(0, "W", {size.visible, size.hidden}),
                                call.input(1, "c", {size.hidden}), 3, 0, {nullptr, &v, 0});
  }
  if (name == "rises") {
    const Sizes size{call.items(), call.length(5, 2), call.length(0, 2), call.length(0, 1)};
    return rises(threads, size, call.input(5, "x", {size.rows, size.visible}),
                 call.input(0, "W", {size.visible, size.hidden}), call.input(1, "c", {size.hidden}),
                 call.input(2, "dW", {size.visible, size.hidden}), call.input(3, "db", {size.visible}),
                 call.input(4, "dc", {size.hidden}), call.output(0, "the rises", {size.rows}));
  }
  if (name == "weighted") {
    const Sizes size{call.items(), call.length(1, 2), call.length(0, 2), call.length(0, 1)};
    return weighted(threads, size, call.input(1, "x", {size.rows, size.visible}),
                    call.input(0, "W", {size.visible, size.hidden}), call.output(0, "x W", {size.rows, size.hidden}));
  }
  if (name == "outer") {
    const Sizes size{call.items(), call.length(0, 2), call.length(0, 1), call.length(1, 1)};
    return outer(threads, size, call.input(0, "x", {size.rows, size.visible}),
                 call.input(1, "p", {size.rows, size.hidden}), call.output(0, "the pairs", {size.visible, size.hidden}),
                 call.output(1, "the totals", {size.visible}));
  }
  if (name == "visible_sums") {
    const Sizes size{call.items(), call.length(3, 2), call.length(0, 2), call.length(0, 1)};
    return visible_sums(threads, size, call.input(3, "h", {size.rows, size.hidden}),
                        call.input(0, "W", {size.visible, size.hidden}), call.input(1, "b", {size.visible}),
                        call.input(2, "gain", {}), call.output(0, "the sums", {size.rows}));
  }
  if (name == "shifted_sums") {
    const Sizes size{call.items(), call.length(1, 2), call.length(1, 1), call.length(0, 2)};
    return shifted_sums(threads, size, call.input(1, "the fields", {size.rows, size.visible}),
                        call.input(0, "the shifts", {size.hidden, size.visible}),
                        call.output(0, "the sums", {size.rows, size.hidden}));
  }
  if (name == "choose" || name == "site_sums") {
    const Size rows = call.length(1, 2), units = call.length(1, 1), count = call.length(0, 1);
    const Sites sites{call.items(),
                      rows,
                      units,
                      count,
                      call.input<uint32_t>(0, "the sizes", {count}),
                      call.input(1, "the fields", {rows, units})};
    if (name == "site_sums") return site_sums(threads, sites, call.output(0, "the sums", {rows}));
    return choose(threads, sites, call.input(2, "the noise", {rows, count}), call.output(0, "v", {rows, units}));
  }
  if (name == "complete") {
    const Size features = call.length(0, 2), bits = call.length(0, 1), rows = call.length(5, 2);
    const Proposal q{bits,
                     features,
                     call.input(0, "the encoder", {features, bits}),
                     call.input(1, "the feature biases", {features}),
                     call.input(2, "the readout", {bits, features}),
                     call.input(3, "the direct weights", {bits, bits}),
                     call.input(4, "the biases", {bits})};
    return complete(threads, call.items(), rows, q, call.input(5, "the thresholds", {rows, bits}),
                    call.output(0, "h", {rows, bits}));
  }
  throw std::invalid_argument("There is no such kernel.");
}

ffi::Error handle(ffi::ThreadPool pool, std::string_view name, int64_t steps, ffi::RemainingArgs in,
                  ffi::RemainingRets out) {
  const Threads threads{std::max<Size>(pool.num_threads(), 1),
                        [&](std::function<void()> task) { pool.Schedule(std::move(task)); }};
  try {
    dispatch(name, steps, threads, in, out);
  } catch (const std::invalid_argument& error) {
    return ffi::Error::InvalidArgument(std::string(name) + ": " + error.what());
  } catch (const std::bad_alloc&) {
    return {ffi::ErrorCode::kResourceExhausted, std::string(name) + " ran out of memory."};
  }
  return ffi::Error::Success();
}

}  // namespace
}  // namespace rbmjax

XLA_FFI_DEFINE_HANDLER_SYMBOL(rbmjax_kernels, rbmjax::handle,
                              xla::ffi::Ffi::Bind()
                                  .Ctx<xla::ffi::ThreadPool>()
                                  .Attr<std::string_view>("name")
                                  .Attr<int64_t>("steps")
                                  .RemainingArgs()
                                  .RemainingRets());
