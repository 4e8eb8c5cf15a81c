#include "base/text.h"
#include "base/version.h"
#include "column/time_zone.h"
#include "functions/library.h"
#include "functions/row_function.h"

namespace tallystick {
namespace {

using enum TypeId;
using Text = std::string_view;

ExpressionPtr version(Call&) { return make_literal(std::string(kDialectVersion)); }

ExpressionPtr database(Call& call) { return make_literal(call.settings.database); }

ExpressionPtr user(Call& call) { return make_literal(call.settings.user); }

/// Clients read Native by this number.
ExpressionPtr revision(Call&) { return make_literal(std::uint64_t{54460}, kUInt32); }

ExpressionPtr display_name(Call&) { return make_literal("Tallystick"); }

ExpressionPtr own_version(Call&) { return make_literal(std::string(kOwnVersion)); }

ExpressionPtr zone(Call& call) {
  const std::string own = call.size() > 0 ? call.type(0).time_zone : "";
  if (call.size() > 0) call.require(0, call.type(0).is_time(), "a time");
  const std::string& name = own.empty() ? call.settings.session_timezone : own;
  return make_literal(name.empty() ? TimeZone::local_name() : name);
}

ExpressionPtr setting(Call& call) {
  const auto found =
      std::ranges::find(setting_definitions(), call.constant_string(0), &SettingDefinition::name);
  call.require(0, found != setting_definitions().end(), "the name of a setting");
  return std::visit(
      [&]<typename T>(T Settings::* member) {
        if constexpr (std::is_same_v<T, bool>) {
          return make_literal(std::uint64_t{call.settings.*member}, kBool);
        } else {
          return make_literal(call.settings.*member);
        }
      },
      found->member);
}

constexpr auto kDefinitions = std::to_array<FunctionDefinition>({
    {"version", 0, 0, version, "The release of ClickHouse whose dialect this is."},
    {"currentDatabase database current_database", 0, 0, database,
     "The database that USE has chosen."},
    {"tallystickVersion", 0, 0, own_version, "The release of Tallystick."},
    {"revision", 0, 0, revision, "That of ClickHouse's protocol."},
    {"displayName", 0, 0, display_name, "What a client may call the server."},
    {"currentUser user current_user", 0, 0, user, "The user who has logged in."},
    {"timezone", 0, 0, zone, "The session's time zone."},
    {"timezoneOf", 1, 1, zone, "That of a time."},
    {"getSetting", 1, 1, setting, "The value of a setting."},
});

}  // namespace

FunctionFamily system_functions() { return {"The session", kDefinitions}; }

}  // namespace tallystick
