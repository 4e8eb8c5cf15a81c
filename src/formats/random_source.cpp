#include <random>

#include "base/query_context.h"
#include "column/calendar.h"
#include "column/wide_values.h"
#include "formats/generated_sources.h"
#include "formats/nesting.h"
#include "formats/range_scan.h"

namespace tallystick {

namespace {

class Generator {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): its body seeds it.
  Generator(const RandomShape& shape, std::uint64_t first_row, std::size_t column) : shape_(shape) {
    std::seed_seq seed{shape.seed, shape.seed >> 32, first_row, first_row >> 32,
                       std::uint64_t{column}};
    engine_.seed(seed);
  }

  void add(const DataType& type, Column& out) {
    if (type.is_nothing() || (type.nullable && below(16) == 0)) {
      out.append(Value());
    } else if (type.is_nested()) {
      add_nested(type, out);
    } else if (type.is_string()) {
      Bytes text(type.is_fixed_string() ? type.length : below(shape_.longest_string + 1), ' ');
      for (char& c : text) c = static_cast<char>(' ' + below(95));
      out.push(std::string_view(text));
    } else if (type.is_decimal()) {
      push_units(static_cast<Int128>(wide()) % kWidePowersOfTen[type.precision], out);
    } else if (type.is_wide()) {
      out.push(std::string_view(to_wide(wide(), type).data(), sizeof(UInt128)));
    } else if (type.is_float()) {
      out.append(std::normal_distribution(0.0, 1e6)(engine_));
    } else {
      out.append(whole(type));
    }
  }

 private:
  std::uint64_t below(std::uint64_t end) { return engine_() % end; }
  UInt128 wide() {
    const UInt128 high = engine_();
    return high << 64 | engine_();
  }

  Value whole(const DataType& type) {
    if (type.is_enum()) return std::int64_t{type.members[below(type.members.size())].code};
    if (type.is_temporal())
      return std::uniform_int_distribution(temporal_range(type).first,
                                           temporal_range(type).second)(engine_);
    return type.id == TypeId::kBool ? below(2) : std::uint64_t{engine_()};
  }

  void add_nested(const DataType& type, Column& out) {
    check_cancelled();
    const std::uint64_t count = type.is_tuple() ? 1 : below(shape_.longest_array + 1);
    std::vector<Column> parts = columns_for(type.parts);
    for (std::uint64_t i = 0; i < count * parts.size(); ++i)
      add(type.parts[i % parts.size()], parts[i % parts.size()]);
    Bytes bytes;
    encode_rows(type, parts, 0, count, bytes);
    out.push(std::string_view(bytes));
  }

  RandomShape shape_;
  std::mt19937_64 engine_;
};

bool has_state(const DataType& type) {
  return type.is_state() || std::ranges::any_of(type.parts, has_state);
}

class RandomSource final : public Source {
 public:
  RandomSource(const Schema& schema, RandomShape shape) : shape_(shape) {
    for (const auto& [name, type] : schema) {
      if (has_state(type))
        fail(ErrorCode::kNotImplemented, "Random values of {} are not supported.", type.name());
      columns_.push_back({name, type});
    }
  }

  [[nodiscard]] std::span<const SourceColumn> columns() const override { return columns_; }
  [[nodiscard]] double guess_rows() const override { return 0x1p64; }

  [[nodiscard]] std::unique_ptr<Scan> scan(const ScanRequest& request) override {
    std::vector<DataType> types;
    for (const std::size_t column : request.columns) types.push_back(columns_[column].type);
    return make_range_scan(UINT64_MAX, std::move(types),
                           [this, wanted = request.columns](std::uint64_t first, std::size_t count,
                                                            std::span<Column> out) {
                             for (std::size_t i = 0; i < out.size(); ++i) {
                               Generator generator(shape_, first, wanted[i]);
                               for (out[i].clear(); out[i].size() < count;)
                                 generator.add(columns_[wanted[i]].type, out[i]);
                             }
                           });
  }

 private:
  std::vector<SourceColumn> columns_;
  RandomShape shape_;
};

}  // namespace

std::unique_ptr<Source> make_random_source(const Schema& schema, RandomShape shape) {
  return std::make_unique<RandomSource>(schema, shape);
}

}  // namespace tallystick
