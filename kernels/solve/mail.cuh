// What blocks tell each other about the pieces of long systems. Mirrors src/cuda/solve/native/mail.rs.
//
// Between launches, mail is plain memory. Within one, each word is its own flag: it holds `EMPTY` until it is posted,
// and its one reader puts that back. So no fence is needed, and nothing has to be cleared between solves. A block only
// waits for blocks with lower numbers, which started before it.
#pragma once
#include "solve/check.cuh"
#include "solve/segment.cuh"

using Word = u64;
// One NaN or two. Where a solve makes the same, it is posted with another sign.
constexpr Word EMPTY = ~Word(0);

constexpr u32 PAUSE_NANOSECONDS = 64;

// `T` must have no padding, which could hold anything.
template <class T> struct Letter {
  static constexpr int WORDS = (sizeof(T) + sizeof(Word) - 1) / sizeof(Word);
  Word words[WORDS];

  __device__ bool is_complete() const {
    bool complete = true;
#pragma unroll
    for (Word word : words) complete &= word != EMPTY;
    return complete || !Config::WAITS;
  }
};

template <class T> struct Mailbox {
  static constexpr int WORDS = Letter<T>::WORDS;
  volatile Word* first;
  i64 stride;

  // The place of the next thing in the same letter.
  template <class Next> __device__ Mailbox<Next> next() const { return {first + WORDS * stride, stride}; }

  __device__ void post(const T& content) const {
    Letter<T> letter{};
    memcpy(&letter, &content, sizeof(T));
#pragma unroll
    for (int k = 0; k < WORDS; k++)
      first[k * stride] = Config::WAITS && letter.words[k] == EMPTY ? EMPTY >> 1 : letter.words[k];
  }

  // Starts reading. Several reads can be under way before the first is opened.
  __device__ Letter<T> peek() const {
    Letter<T> letter;
#pragma unroll
    for (int k = 0; k < WORDS; k++) letter.words[k] = first[k * stride];
    return letter;
  }

  __device__ T open(const Letter<T>& complete) const {
#pragma unroll
    for (int k = 0; k < (Config::WAITS ? WORDS : 0); k++) first[k * stride] = EMPTY;
    T content;
    memcpy(&content, &complete, sizeof(T));
    return content;
  }

  __device__ T take(Letter<T> letter) const {
    while (!letter.is_complete()) __nanosleep(PAUSE_NANOSECONDS), letter = peek();
    return open(letter);
  }
};

// A mailbox for each piece of each system.
template <class T> struct Mail {
  Word* words;
  i64 system_stride, piece_stride, word_stride;

  __device__ Mailbox<T> box(i64 system, u32 piece) const {
    return {words + system * system_stride + piece * piece_stride, word_stride};
  }
};

// The unknown before a piece, and its last one.
struct Outer {
  Value before, last;
};

// The findings on a piece, with the first unknown of the next piece in place of its own. Three threads post it.
struct Report {
  LastRow last_row;
  Evidence evidence;
  Value after;
};
static_assert(sizeof(LastRow) % sizeof(Word) == 0 && sizeof(Evidence) % sizeof(Word) == 0, "fields start words");
static_assert(sizeof(Report) == Config::FINDINGS_BYTES, "the host sizes the mail");

struct ReportBox {
  Mailbox<Report> whole;

  __device__ Mailbox<LastRow> last_row() const { return {whole.first, whole.stride}; }
  __device__ Mailbox<Evidence> evidence() const { return last_row().next<Evidence>(); }
  __device__ Mailbox<Value> after() const { return evidence().next<Value>(); }
};

struct Post {
  Mail<Segment> segments;  // From the first pass.
  Mail<Outer> outers;      // To the second.
  Mail<Report> reports;    // From the second.
};
