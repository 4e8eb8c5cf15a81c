#include "tables/remote_parts.h"

#include <charconv>
#include "base/override.h"
#include "column/message.h"
#include "plan/optimiser.h"
#include "plan/remote_work.h"
#include "plan/stored_texts.h"
#include "storage/table_division.h"
#include "tables/definitions.h"

namespace tallystick {
namespace {

struct Order {
  std::string table;
  Schema given;
  std::optional<std::uint32_t> shard;
  std::uint32_t writer = 0;
  Settings settings;
};

auto fields(MaybeConst<Order> auto& order) {
  return std::tie(order.table, order.given, order.shard, order.writer, order.settings);
}

/// A worker has no catalog to run them on.
bool has_subqueries(const Definition& table, const Schema& given, BindContext& context) {
  const std::size_t before = context.attempt.selects;
  std::ignore = bind_row(table, given, context);
  for (const std::string& text : {table.partition_by, table.sharding_key}) {
    if (!text.empty()) std::ignore = bind_stored_value(table, text, context);
  }
  return context.attempt.selects != before;
}

/// A worker numbers only the rows of its task. `earlier` have come before those.
std::optional<Bytes> next_result(RemoteRun& run, std::uint64_t earlier) {
  try {
    return run.next();
  } catch (const TypeWidened&) {
    throw;
  } catch (const Error& error) {
    constexpr std::string_view kStart = "Row ";
    const std::string_view text = error.what();
    if (!text.starts_with(kStart)) throw;
    std::uint64_t row = 0;
    const char* rest = std::from_chars(text.begin() + kStart.size(), text.end(), row).ptr;
    fail(error.code(), "{}{}{}", kStart, earlier + row, rest);
  }
}

}  // namespace

std::optional<Parts> have_workers_write(const NewRows& rows, const DefinitionPtr& table,
                                        BindContext& context) {
  PartFolder& folder = context.tables.catalog_of(table->name).folder();
  if (!may_use_workers(rows.query.plan, context) || folder.path.empty() ||
      table->engine == Engine::kMemory || has_subqueries(*table, rows.given, context))
    return std::nullopt;
  Query query = rows.query;
  rewrite(query, context);
  const std::optional<RemoteWork> work = as_remote_work(std::move(query), context);
  if (!work) return std::nullopt;

  const Order order{table_record({table}), rows.given, rows.shard, folder.writer,
                    context.settings()};
  RemoteRun run(*work, packed(order), *context.workers, context.query);
  const auto make_file = [&](const FileRecord& record, std::optional<std::string> blob) {
    return std::make_shared<PartFile>(folder, record, std::move(blob));
  };
  Parts parts;
  std::uint64_t count = 0;
  while (const std::optional<Bytes> result = next_result(run, count)) {
    Unpacker in(*result);
    count += unpacked<std::uint64_t>(in);
    while (!in.is_at_end()) parts.push_back(unpack_part(unpacked<std::string_view>(in), make_file));
  }
  if (rows.count != nullptr) *rows.count += count;
  return parts;
}

std::string write_for_coordinator(Query query, std::string_view table, BindContext& context) {
  Unpacker in(table);
  const auto order = unpacked<Order>(in);
  const Override settings(context.stored_settings, &order.settings);
  context.tables.shared_catalog().folder().writer = order.writer;
  std::atomic<std::uint64_t> count = 0;
  const Parts parts =
      write_planned_parts({std::move(query), order.given, &count, order.shard},
                          read_table_record(order.table, "The coordinator's table").about, context);
  Packer out;
  pack(out, count.load());
  for (const PartPtr& part : parts) pack(out, pack_part(*part));
  check_cancelled();
  for (const PartPtr& part : parts) part->file->set_named(true);
  return out.release();
}

}  // namespace tallystick
