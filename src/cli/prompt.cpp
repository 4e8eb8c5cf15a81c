#include "cli/prompt.h"

#include <histedit.h>

#include <fmt/ranges.h>
#include <clocale>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>

#include "base/error.h"
#include "base/text.h"
#include "cli/completion.h"
#include "cli/terminal.h"
#include "sql/lexer.h"
#include "sql/secrets.h"

namespace tallystick {
namespace {

constexpr int kHistoryLength = 1000;

bool ends_with_semicolon(std::string_view script) {
  try {
    sql::Token last;
    for (sql::Token token = sql::read_token(script, 0); token.kind != sql::TokenKind::kEnd;
         token = sql::read_token(script, token.position + token.text.size())) {
      last = token;
    }
    return last.is(";");
  } catch (const Error&) {
    return false;  // A quote is still open.
  }
}

bool is_farewell(std::string_view script) {
  const std::string word = to_lower(trim(script, " \t\r\n;"));
  return word == "exit" || word == "quit" || word == "\\q";
}

struct Typing {
  std::string script;
  std::set<std::string> names;
};

Typing& typing_of(EditLine* editor) {
  Typing* typing = nullptr;
  el_get(editor, EL_CLIENTDATA, &typing);
  return *typing;
}

const char* prompt_for(EditLine* editor) {
  return typing_of(editor).script.empty() ? "tallystick> " : "       ...> ";
}

unsigned char complete_word(EditLine* editor, int) {
  const LineInfo& line = *el_line(editor);
  const Completion completion = complete({line.buffer, line.cursor}, typing_of(editor).names);
  if (completion.choices.empty()) return CC_ERROR;
  if (completion.common.size() > completion.typed || completion.choices.size() == 1) {
    el_deletestr(editor,
                 static_cast<int>(character_count({line.cursor - completion.typed, line.cursor})));
    el_insertstr(editor, completion.common.c_str());
    return CC_REFRESH;
  }
  constexpr std::size_t kMostShown = 60;
  const auto shown =
      std::span(completion.choices).first(std::min(completion.choices.size(), kMostShown));
  fmt::print("\n{}{}\n", printable(fmt::to_string(fmt::join(shown, "  "))),
             shown.size() < completion.choices.size() ? "  ..." : "");
  return CC_REDISPLAY;
}

/// Empty for a user without a home.
std::string history_path() {
  const char* home = std::getenv("HOME");
  return home != nullptr ? std::string(home) + "/.tallystick_history" : "";
}

}  // namespace

void run_prompt(const std::function<void(std::string_view)>& run,
                const std::function<std::set<std::string>()>& names) {
  std::setlocale(LC_CTYPE, "");
  // The library's own descriptions of terminals lie in the toolchain, which a package goes without.
  setenv("TERMINFO_DIRS", "/etc/terminfo:/lib/terminfo:/usr/share/terminfo", 0);
  const std::unique_ptr<History, decltype(&history_end)> past(history_init(), history_end);
  const std::unique_ptr<EditLine, decltype(&el_end)> editor(
      el_init("tallystick", stdin, stdout, stderr), el_end);
  Typing typing{{}, names()};
  std::string& script = typing.script;
  HistEvent event;
  history(past.get(), &event, H_SETSIZE, kHistoryLength);
  history(past.get(), &event, H_LOAD, history_path().c_str());
  el_set(editor.get(), EL_CLIENTDATA, &typing);
  el_set(editor.get(), EL_PROMPT, prompt_for);
  el_set(editor.get(), EL_EDITOR, "emacs");
  el_set(editor.get(), EL_HIST, history, past.get());
  el_set(editor.get(), EL_ADDFN, "complete", "Completes a word.", complete_word);
  el_set(editor.get(), EL_BIND, "^I", "complete", nullptr);
  el_set(editor.get(), EL_BIND, "^R", "em-inc-search-prev", nullptr);
  std::puts("End a statement with a semicolon. Ctrl-C cancels, and Ctrl-D leaves.");

  while (true) {
    QueryMonitor reading;
    const CancelOnInterrupt interrupt(reading);
    int length = 0;
    const char* line = el_gets(editor.get(), &length);
    if (line == nullptr) {
      std::puts("");
      if (!reading.cancelled) return;
      script.clear();
      continue;
    }
    script += line;
    if (is_farewell(script)) return;
    if (!ends_with_semicolon(script) && !trim(line).empty()) continue;
    if (!trim(script).empty()) {
      history(past.get(), &event, H_ENTER, sql::without_secret(trim(script)).c_str());
      history(past.get(), &event, H_SAVE, history_path().c_str());
    }
    try {
      run(script);
      typing.names.merge(names());
      add_words(script, typing.names);
    } catch (const std::exception& error) {
      print_error(error);
    }
    script.clear();
  }
}

}  // namespace tallystick
